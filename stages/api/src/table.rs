use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Fields, Schema};

use crate::{Cell, Column, Error, Result, suggest};

/// Named Arrow columns of equal length. Cloning copies no data.
#[derive(Debug, Clone, PartialEq)]
pub struct Table(RecordBatch);

impl Table {
    /// Build with [`table!`](crate::table!) where the columns are known.
    pub fn new<S: Into<String>>(columns: impl IntoIterator<Item = (S, ArrayRef)>) -> Result<Self> {
        let field = |(name, array): (S, ArrayRef)| {
            (Field::new(name, array.data_type().clone(), true), array)
        };
        let (fields, arrays): (Vec<Field>, Vec<ArrayRef>) = columns.into_iter().map(field).unzip();
        let options = RecordBatchOptions::new()
            .with_row_count(Some(arrays.first().map_or(0, |array| array.len())));
        Ok(Self(RecordBatch::try_new_with_options(
            Arc::new(Schema::new(fields)),
            arrays,
            &options,
        )?))
    }

    pub fn empty(fields: Fields) -> Self {
        Self(RecordBatch::new_empty(Arc::new(Schema::new(fields))))
    }

    /// The rows of `tables`, which have the same columns, one table after another.
    pub fn concat(tables: &[Table]) -> Result<Self> {
        let Some(first) = tables.first() else { return Ok(Self::empty(Fields::empty())) };
        Ok(Self(arrow_select::concat::concat_batches(
            first.0.schema_ref(),
            tables.iter().map(Table::batch),
        )?))
    }

    pub fn rows(&self) -> usize {
        self.0.num_rows()
    }

    pub fn fields(&self) -> &Fields {
        self.0.schema_ref().fields()
    }

    pub fn batch(&self) -> &RecordBatch {
        &self.0
    }

    pub fn columns(&self) -> impl Iterator<Item = (&str, &ArrayRef)> {
        self.fields().iter().map(|field| field.name().as_str()).zip(self.0.columns())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.column_by_name(name).is_some()
    }

    pub fn array(&self, name: &str) -> Result<&ArrayRef> {
        self.0.column_by_name(name).ok_or_else(|| {
            Error::input(format!("no column `{name}`"))
                .hint(suggest(name, self.columns().map(|(name, _)| name)))
        })
    }

    pub fn get<T: Cell>(&self, column: Column<T>) -> Result<Vec<T>> {
        self.get_named(column.name)
    }

    /// For columns that a parameter names.
    pub fn get_named<T: Cell>(&self, name: &str) -> Result<Vec<T>> {
        let array = self.array(name)?;
        T::from_array(array).ok_or_else(|| {
            let (found, wanted) =
                (Self::type_name(array.data_type()), Self::type_name(&T::data_type()));
            if found == wanted {
                Error::input(format!("column `{name}` has a missing value or a negative position"))
                    .hint(format!("drop those rows with `where: {name} is not null`"))
            } else {
                Error::input(format!("column `{name}` holds {found}, not {wanted}"))
            }
        })
    }

    /// A column of any plain type, such as an axis gives, as text.
    pub fn labels(&self, name: &str) -> Result<Vec<String>> {
        fn spelled<T: ToString>(cells: Vec<Option<T>>) -> Vec<String> {
            let spell = |cell: Option<T>| cell.map_or("null".to_owned(), |value| value.to_string());
            cells.into_iter().map(spell).collect()
        }
        match self.array(name)?.data_type() {
            DataType::Int64 => self.get_named(name).map(spelled::<i64>),
            DataType::Float64 => self.get_named(name).map(spelled::<f64>),
            DataType::Boolean => self.get_named(name).map(spelled::<bool>),
            _ => self.get_named(name).map(spelled::<String>),
        }
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        if rows.iter().any(|&row| row >= self.rows()) {
            return Err(Error::system("a row past the table's end was asked for"));
        }
        Ok(Self(arrow_select::take::take_record_batch(&self.0, &usize::to_array(rows.to_vec()))?))
    }

    /// This table with the columns of `layer`, which replace those of the same name.
    pub fn join(&self, layer: &Table) -> Result<Self> {
        let kept = self
            .columns()
            .map(|(name, array)| (name, layer.0.column_by_name(name).unwrap_or(array)));
        let added = layer.columns().filter(|(name, _)| !self.has(name));
        Self::new(kept.chain(added).map(|(name, array)| (name, array.clone())))
    }

    /// A column type as messages and the stage reference spell it.
    pub fn type_name(data_type: &DataType) -> String {
        match data_type {
            DataType::LargeUtf8 => "text".to_owned(),
            DataType::Int64 => "integer".to_owned(),
            DataType::Float64 => "number".to_owned(),
            DataType::LargeList(item) => format!("list of {}", Self::type_name(item.data_type())),
            DataType::Struct(fields) => {
                let field = |field: &Arc<Field>| {
                    format!("{}: {}", field.name(), Self::type_name(field.data_type()))
                };
                format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
            other => other.to_string().to_lowercase(),
        }
    }
}

impl From<RecordBatch> for Table {
    fn from(batch: RecordBatch) -> Self {
        Self(batch)
    }
}

impl<T: Cell> Column<T> {
    /// This column's name and array, for [`Table::new`].
    pub fn of(self, cells: Vec<T>) -> (&'static str, ArrayRef) {
        (self.name, T::to_array(cells))
    }
}

/// `table![TERM => terms, SCORE => scores]`: a `Result<Table>` from columns and their cells.
#[macro_export]
macro_rules! table {
    ($($column:expr => $cells:expr),+ $(,)?) => { $crate::Table::new([$($column.of($cells)),+]) };
}
