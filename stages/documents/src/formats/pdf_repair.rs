//! Keeps from pdf-extract 0.12 what it misreads or does not survive.

use pdf_extract::{Dictionary, Document, Object, ObjectId, content::Content as Operations};
use termflow_api::{Error, Result};

const MAX_FORM_DEPTH: usize = 24;
const MAX_GLYPHS: usize = 1 << 16;

pub fn repair(document: &mut Document) {
    let widths = |(id, font): (&ObjectId, &Object)| {
        let widths = font.as_dict().ok()?.get_deref(b"W", document).ok()?.as_array().ok()?;
        Some((*id, without_ranges(document, widths)?))
    };
    for (id, widths) in document.objects.iter().filter_map(widths).collect::<Vec<_>>() {
        if let Ok(font) = document.get_dictionary_mut(id) {
            font.set("W", widths);
        }
    }
    // It would parse an image's pixels as drawing commands.
    for object in document.objects.values_mut() {
        if let Object::Stream(stream) = object
            && stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|it| it == b"Image")
        {
            stream.set_plain_content(Vec::new());
        }
    }
}

/// A font's widths with each `first last width` spelt out as `first [width ...]`. pdf-extract skips
/// the former, and wrong widths put spaces inside words.
fn without_ranges(document: &Document, widths: &[Object]) -> Option<Vec<Object>> {
    let mut items = widths.iter().map(|item| document.dereference(item).map_or(item, |it| it.1));
    let (mut listed, mut glyphs) = (Vec::new(), 0);
    while let Some(first) = items.next() {
        let list = match items.next()? {
            Object::Array(list) => list.clone(),
            last => {
                let further = last.as_i64().ok()?.checked_sub(first.as_i64().ok()?)?;
                let length = usize::try_from(further).ok()? + 1;
                glyphs = Some(glyphs + length).filter(|glyphs| *glyphs <= MAX_GLYPHS)?;
                vec![items.next()?.clone(); length]
            }
        };
        listed.extend([first.clone(), list.into()]);
    }
    Some(listed)
}

/// pdf-extract follows a cycle until the stack overflows, which no handler can catch.
pub fn refuse_cycles(document: &Document, page: ObjectId) -> Result<()> {
    let (own, inherited) = document.get_page_resources(page).map_err(Error::input)?;
    let inherited = inherited.iter().filter_map(|id| document.get_dictionary(*id).ok());
    for resources in own.into_iter().chain(inherited) {
        let mut names = forms(document, resources).into_iter().flatten();
        if names.any(|(name, _)| draws_itself(document, resources, name, 0)) {
            return Err(Error::input("a form draws itself"));
        }
    }
    Ok(())
}

fn forms<'a>(document: &'a Document, resources: &'a Dictionary) -> Option<&'a Dictionary> {
    resources.get_deref(b"XObject", document).and_then(Object::as_dict).ok()
}

fn draws_itself(document: &Document, resources: &Dictionary, name: &[u8], depth: usize) -> bool {
    let form = forms(document, resources).and_then(|forms| forms.get_deref(name, document).ok());
    let Some(Object::Stream(form)) = form else { return false };
    let own = form.dict.get_deref(b"Resources", document).and_then(Object::as_dict);
    let resources = own.unwrap_or(resources);
    if forms(document, resources).is_none() {
        return false;
    }
    let content = form.decompressed_content().unwrap_or_else(|_| form.content.clone());
    let operations = Operations::decode(&content).map(|it| it.operations).unwrap_or_default();
    let drawn = operations.iter().filter(|operation| operation.operator == "Do");
    let mut drawn = drawn.filter_map(|operation| operation.operands.first()?.as_name().ok());
    depth > MAX_FORM_DEPTH || drawn.any(|name| draws_itself(document, resources, name, depth + 1))
}
