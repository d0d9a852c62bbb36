//! 4x4 transforms, kept row by row in arrays of 16 floats. Points are rows, so the last row is the translation.

use std::array;

use hauki_interp::{Args, Heap, Machine, Result, Value, fail};

efuns! {
    /// A new identity matrix: 16 floats, row by row. The other matrix efuns change such an array and return it.
    "float *id_matrix()", Pure => |vm, _| vm.new_array_from(16, IDENTITY.as_flattened().iter().map(|&x| vm.new_float(x)));
    /// Follows a matrix with a move by x, y and z.
    "float *translate(float *, float, float, float)", Any => translate;
    /// Follows a matrix with a scaling by x, y and z.
    "float *scale(float *, float, float, float)", Any => scale;
    /// Follows a matrix with a turn about the x axis, in degrees.
    "float *rotate_x(float *, float)", Any => |vm, args| rotate(vm, args, 0);
    /// Follows a matrix with a turn about the y axis, in degrees.
    "float *rotate_y(float *, float)", Any => |vm, args| rotate(vm, args, 1);
    /// Follows a matrix with a turn about the z axis, in degrees.
    "float *rotate_z(float *, float)", Any => |vm, args| rotate(vm, args, 2);
    /// Replaces a matrix with the view from its translation towards a point, with its first column as up.
    "float *lookat_rotate(float *, float, float, float)", Any => lookat_rotate;
    /// Replaces a matrix with the view from one point towards another, with the y axis as up.
    "float *lookat_rotate2(float *, float, float, float, float, float, float)", Any => lookat_rotate2;
}

type Matrix = [[f64; 4]; 4];
type Point = [f64; 3];

const IDENTITY: Matrix = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]];

fn read(vm: &Heap, args: &Args) -> Result<Matrix> {
    let Some(elements) = args.array(vm, 0)?.get(..16) else { fail!("matrix transform requires a 16-element array.") };
    let mut matrix = IDENTITY;
    for (cell, &element) in matrix.as_flattened_mut().iter_mut().zip(elements) {
        let Some(x) = vm.float(element) else { fail!("matrix transform requires a 16-element float array.") };
        *cell = x;
    }
    Ok(matrix)
}

fn store(vm: &mut Heap, array: Value, old: &Matrix, new: &Matrix) -> Result<Value> {
    for (index, (old, &x)) in old.as_flattened().iter().zip(new.as_flattened()).enumerate() {
        // Most steps leave most elements as they are.
        if old.to_bits() != x.to_bits() {
            vm.set_float_element(array, index, x)?;
        }
    }
    Ok(array)
}

fn point(vm: &Heap, args: &Args, first: usize) -> Result<Point> {
    Ok([args.number(vm, first)?, args.number(vm, first + 1)?, args.number(vm, first + 2)?])
}

/// Multiplies the first argument by `step`, in place.
fn follow(vm: &mut Heap, args: &Args, step: Matrix) -> Result<Value> {
    let (old, mut product) = (read(vm, args)?, [[0.0; 4]; 4]);
    for (sums, row) in product.iter_mut().zip(&old) {
        for (factor, terms) in row.iter().zip(&step) {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
        }
    }
    store(vm, args[0], &old, &product)
}

fn translate(vm: &mut Machine, args: &Args) -> Result<Value> {
    let mut step = IDENTITY;
    step[3][..3].copy_from_slice(&point(vm, args, 1)?);
    follow(vm, args, step)
}

fn scale(vm: &mut Machine, args: &Args) -> Result<Value> {
    let mut step = IDENTITY;
    for (axis, factor) in point(vm, args, 1)?.into_iter().enumerate() {
        step[axis][axis] = factor;
    }
    follow(vm, args, step)
}

fn rotate(vm: &mut Heap, args: &Args, axis: usize) -> Result<Value> {
    let (sine, cosine) = args.number(vm, 1)?.to_radians().sin_cos();
    let (a, b, mut step) = ((axis + 1) % 3, (axis + 2) % 3, IDENTITY);
    (step[a][a], step[a][b], step[b][a], step[b][b]) = (cosine, sine, -sine, cosine);
    follow(vm, args, step)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

fn unit(vector: Point) -> Point {
    let length = length(&vector);
    if length == 0.0 { vector } else { vector.map(|x| x / length) }
}

fn cross(a: Point, b: Point) -> Point {
    array::from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

fn view(eye: Point, target: Point, up: Point) -> Matrix {
    let ahead = unit(array::from_fn(|axis| target[axis] - eye[axis]));
    let across = unit(cross(ahead, up));
    let mut matrix = IDENTITY;
    for (column, axis) in [unit(cross(across, ahead)), across, ahead].into_iter().enumerate() {
        for (row, x) in matrix.iter_mut().zip(axis.into_iter().chain([dot(&axis, &eye)])) {
            row[column] = x;
        }
    }
    matrix
}

fn lookat_rotate(vm: &mut Machine, args: &Args) -> Result<Value> {
    let old = read(vm, args)?;
    let new = view(array::from_fn(|axis| old[3][axis]), point(vm, args, 1)?, array::from_fn(|axis| old[axis][0]));
    store(vm, args[0], &old, &new)
}

fn lookat_rotate2(vm: &mut Machine, args: &Args) -> Result<Value> {
    let old = read(vm, args)?;
    let new = view(point(vm, args, 1)?, point(vm, args, 4)?, [0.0, 1.0, 0.0]);
    store(vm, args[0], &old, &new)
}
