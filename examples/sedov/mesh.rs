//! An unstructured mesh of polygons, and plane vectors.

use std::f64::consts::TAU;

pub type Vector = [f64; 2];

/// `a + factor * b`.
#[inline]
pub fn add_scaled(a: Vector, factor: f64, b: Vector) -> Vector {
    [a[0] + factor * b[0], a[1] + factor * b[1]]
}

#[inline]
pub fn minus(a: Vector, b: Vector) -> Vector {
    [a[0] - b[0], a[1] - b[1]]
}

#[inline]
pub fn scaled(factor: f64, a: Vector) -> Vector {
    a.map(|part| factor * part)
}

#[inline]
pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

#[inline]
pub fn length(a: Vector) -> f64 {
    dot(a, a).sqrt()
}

/// The area of a triangle whose corners run anticlockwise.
#[inline]
pub fn triangle([a, b, c]: [Vector; 3]) -> f64 {
    let (b, c) = (minus(b, a), minus(c, a));
    0.5 * (b[0] * c[1] - b[1] * c[0])
}

/// Zones are polygons of points. A side is the triangle between an edge and its zone's centre.
pub struct Mesh {
    size: usize,
    /// The first side of each zone, and then the number of sides.
    first_sides: Vec<u32>,
    /// Where each side's edge starts. It ends where the zone's next side starts.
    side_points: Vec<u32>,
    walls: Vec<(usize, usize)>,
}

impl Mesh {
    /// A square of `size`² quadrilaterals, each of about unit area.
    pub fn square(size: usize) -> Self {
        let corners = |zone: usize| {
            let first = zone + zone / size;
            [first, first + 1, first + size + 2, first + size + 1].map(|point| point as u32)
        };
        let row = size + 1;
        let on_wall =
            |&(point, axis): &(usize, usize)| [point % row, point / row][axis].is_multiple_of(size);
        let freedoms = (0..row * row).flat_map(|point| [(point, 0), (point, 1)]);
        Self {
            size,
            walls: freedoms.filter(on_wall).collect(),
            first_sides: (0..=size * size).map(|zone| 4 * zone as u32).collect(),
            side_points: (0..size * size).flat_map(corners).collect(),
        }
    }

    pub fn zones(&self) -> usize {
        self.first_sides.len() - 1
    }

    pub fn sides(&self) -> usize {
        self.side_points.len()
    }

    pub fn points(&self) -> usize {
        (self.size + 1).pow(2)
    }

    /// A zone's sides, anticlockwise, each with the two points of its edge.
    #[inline]
    pub fn sides_of(&self, zone: usize) -> impl ExactSizeIterator<Item = (usize, [usize; 2])> {
        let first = self.first_sides[zone] as usize;
        let points = &self.side_points[first..self.first_sides[zone + 1] as usize];
        (0..points.len()).map(move |at| {
            let next = points.get(at + 1).unwrap_or(&points[0]);
            (first + at, [points[at] as usize, *next as usize])
        })
    }

    /// The mean of a zone's points.
    #[inline]
    pub fn centre(&self, zone: usize, position: impl Fn(usize) -> Vector) -> Vector {
        let sides = self.sides_of(zone);
        let share = 1.0 / sides.len() as f64;
        let add = |sum, (_, [point, _]): (_, [_; 2])| add_scaled(sum, share, position(point));
        sides.fold([0.0; 2], add)
    }

    #[inline]
    pub fn area(&self, zone: usize, position: impl Fn(usize) -> Vector) -> f64 {
        let apex = position(self.side_points[self.first_sides[zone] as usize] as usize);
        let fan = |(_, [from, to]): (_, [_; 2])| triangle([apex, position(from), position(to)]);
        self.sides_of(zone).map(fan).sum()
    }

    /// The points on the walls, in order, each with an axis along which it may not move.
    pub fn walls(&self) -> &[(usize, usize)] {
        &self.walls
    }

    /// Where a point is before the blast. The mesh is warped, as a regular one compresses too well.
    pub fn rest_position(&self, point: usize) -> Vector {
        let [x, y] = [point % (self.size + 1), point / (self.size + 1)].map(|at| at as f64);
        let wave = TAU / self.size as f64;
        let shift = 0.1 / wave * (wave * x).sin() * (wave * y).sin();
        [x + shift, y + shift]
    }
}
