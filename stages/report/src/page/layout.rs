//! Places the boxes of a graph in columns, from left to right, and routes its edges between them.

use layout::{
    core::{
        base::Orientation,
        format::{ClipHandle, RenderBackend},
        geometry::{Point, Position},
        style::StyleAttr,
    },
    std_shapes::shapes::{Arrow, Element, ShapeKind},
    topo::layout::VisualGraph,
};

use crate::cells::extent;

/// The room between boxes.
const GAP: Point = Point { x: 40.0, y: 18.0 };
const MARGIN: f64 = 4.0;

#[derive(Default)]
pub struct Layout {
    pub size: (f64, f64),
    /// Each box's top left.
    pub corners: Vec<(f64, f64)>,
    /// Each edge as an SVG path, with its arrowhead.
    pub paths: Vec<String>,
}

impl Layout {
    pub fn new(boxes: usize, (width, height): (f64, f64), edges: &[(usize, usize)]) -> Self {
        if boxes == 0 {
            return Self::default();
        }
        let (mut graph, size) =
            (VisualGraph::new(Orientation::LeftToRight), Point::new(width, height));
        let (shape, look) = (ShapeKind::new_box(""), StyleAttr::simple());
        let element = Element {
            pos: Position::new(Point::zero(), size, Point::zero(), GAP),
            ..Element::create(shape, look, Orientation::TopToBottom, size)
        };
        let nodes: Vec<_> = (0..boxes).map(|_| graph.add_node(element.clone())).collect();
        for &(from, to) in edges {
            graph.add_edge(Arrow::default(), nodes[from], nodes[to]);
        }
        let mut routes = Routes::default();
        graph.do_it(false, false, false, &mut routes);

        let centres: Vec<Point> = nodes.iter().map(|&node| graph.pos(node).center()).collect();
        let sides =
            centres.iter().flat_map(|centre| [centre.x - width / 2.0, centre.x + width / 2.0]);
        let ends =
            centres.iter().flat_map(|centre| [centre.y - height / 2.0, centre.y + height / 2.0]);
        let (left, right) = extent(sides).unwrap_or_default();
        let (top, bottom) =
            extent(ends.chain(routes.0.iter().flatten().map(|point| point.y))).unwrap_or_default();
        let placed = |point: &Point, shift: f64| {
            ((point.x + shift - left + MARGIN).round(), (point.y - top + MARGIN).round())
        };

        // An edge runs level through each column on its way, and bends only in the gaps.
        let path = |(&(from, to), route): (&(usize, usize), &Vec<Point>)| {
            let (mut x, mut y) = placed(&centres[from], width / 2.0);
            let mut path = format!("M{x} {y}");
            for (index, stop) in route.iter().chain([&centres[to]]).enumerate() {
                let (entry, level) = placed(stop, -width / 2.0);
                let middle = (x + entry - 6.0) / 2.0;
                path += &format!("C{middle} {y} {middle} {level} {} {level}", entry - 6.0);
                (x, y) = (if index < route.len() { entry + width } else { entry - 1.0 }, level);
                path += &format!("H{x}");
            }
            path + "m-4 -3l4 3l-4 3"
        };
        let corner = |centre| {
            let (x, y) = placed(centre, -width / 2.0);
            (x, y - height / 2.0)
        };
        Self {
            size: ((right - left + 2.0 * MARGIN).ceil(), (bottom - top + 2.0 * MARGIN).ceil()),
            corners: centres.iter().map(corner).collect(),
            paths: edges.iter().zip(&routes.0).map(path).collect(),
        }
    }
}

/// The points that each edge passes between its ends, which the library tells only by drawing them.
#[derive(Default)]
struct Routes(Vec<Vec<Point>>);

impl RenderBackend for Routes {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let between = path.get(1..path.len().saturating_sub(1)).unwrap_or_default();
        self.0.push(between.iter().map(|&(_, point)| point).collect());
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
