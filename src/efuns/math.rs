//! Functions of numbers and of vectors. Wherever a float is wanted, an int will do.

use hauki_interp::{Args, Heap, Machine, Result, Value, View, fail};

efuns! {
    /// A number without its sign.
    "mixed abs(int|float)", Pure => abs;
    /// The nearest whole number that is not above a number.
    "float floor(float)", Pure => |vm, args| unary(vm, args, f64::floor);
    /// The nearest whole number that is not below a number.
    "float ceil(float)", Pure => |vm, args| unary(vm, args, f64::ceil);
    /// The nearest whole number. Halves go away from zero.
    "float round(float)", Pure => |vm, args| unary(vm, args, f64::round);
    /// The first number to the power of the second.
    "float pow(float|int, float|int)", Pure => |vm, args| Ok(vm.new_float(args.number(vm, 0)?.powf(args.number(vm, 1)?)));
    /// e to a power.
    "float exp(float)", Pure => |vm, args| unary(vm, args, f64::exp);
    /// The natural logarithm of a positive number.
    "float log(float)", Pure => |vm, args| logarithm(vm, args, f64::ln);
    /// The logarithm of a positive number, to base 2.
    "float log2(float|int)", Pure => |vm, args| logarithm(vm, args, f64::log2);
    /// The logarithm of a positive number, to base 10.
    "float log10(float|int)", Pure => |vm, args| logarithm(vm, args, f64::log10);
    /// The sine of an angle in radians.
    "float sin(float)", Pure => |vm, args| unary(vm, args, f64::sin);
    /// The cosine of an angle in radians.
    "float cos(float)", Pure => |vm, args| unary(vm, args, f64::cos);
    /// The tangent of an angle in radians.
    "float tan(float)", Pure => |vm, args| unary(vm, args, f64::tan);
    /// The angle, in radians, that has this sine.
    "float asin(float)", Pure => |vm, args| arc(vm, args, f64::asin);
    /// The angle, in radians, that has this cosine.
    "float acos(float)", Pure => |vm, args| arc(vm, args, f64::acos);
    /// The angle, in radians, that has this tangent.
    "float atan(float)", Pure => |vm, args| unary(vm, args, f64::atan);
    /// The length of a vector.
    "float norm(int *|float *)", Pure => norm;
    /// The dot product of two vectors of one size.
    "float dotprod(int *|float *, int *|float *)", Pure => dotprod;
    /// The distance between two points of one dimension.
    "float distance(int *|float *, int *|float *)", Pure => distance;
    /// The angle between two vectors of one size, in radians.
    "float angle(int *|float *, int *|float *)", Pure => angle;
}

fn abs(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.view(args[0]) {
        View::Int(0..) => Ok(args[0]),
        View::Int(n) => Ok(vm.new_int(n.wrapping_neg())),
        _ => unary(vm, args, f64::abs),
    }
}

#[inline(always)]
fn unary(vm: &Heap, args: &Args, function: fn(f64) -> f64) -> Result<Value> {
    Ok(vm.new_float(function(args.number(vm, 0)?)))
}

fn logarithm(vm: &Heap, args: &Args, function: fn(f64) -> f64) -> Result<Value> {
    match args.number(vm, 0)? {
        ..=0.0 => fail!("math: {}(x) with (x <= 0.0)", args.name),
        x => Ok(vm.new_float(function(x))),
    }
}

fn arc(vm: &Heap, args: &Args, function: fn(f64) -> f64) -> Result<Value> {
    match args.number(vm, 0)? {
        x if x > 1.0 => fail!("math: {}(x) with (x > 1.0)", args.name),
        x if x < -1.0 => fail!("math: {}(x) with (x < -1.0)", args.name),
        x => Ok(vm.new_float(function(x))),
    }
}

/// The sum of `term` over the pairs of elements of both arguments. `task` is what cannot be done if their sizes differ.
#[inline(always)]
fn sum_pairs(vm: &Heap, args: &Args, task: &str, term: fn(f64, f64) -> f64) -> Result<f64> {
    let (first, second) = (args.array(vm, 0)?, args.array(vm, 1)?);
    if first.len() != second.len() {
        fail!("{}: cannot {task} vectors of different sizes.", args.name);
    }
    vm.charge(first.len() / 4);
    let sum = first.iter().zip(second).try_fold(0.0, |sum, (&a, &b)| Some(sum + term(number(vm, a)?, number(vm, b)?)));
    let Some(sum) = sum else {
        fail!("{}: invalid arg {}.", args.name, if norm_of(vm, first).is_none() { 1 } else { 2 })
    };
    Ok(sum)
}

#[inline(always)]
fn number(vm: &Heap, value: Value) -> Option<f64> {
    value.as_small().map(f64::from).or_else(|| vm.number(value))
}

fn norm_of(vm: &Heap, vector: &[Value]) -> Option<f64> {
    vm.charge(vector.len() / 4);
    vector.iter().try_fold(0.0, |sum, &element| number(vm, element).map(|x| sum + x * x)).map(f64::sqrt)
}

fn norm(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(norm) = norm_of(vm, args.array(vm, 0)?) else { fail!("norm: invalid argument 1.") };
    Ok(vm.new_float(norm))
}

fn dotprod(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.new_float(sum_pairs(vm, args, "take the dotprod of", |a, b| a * b)?))
}

fn distance(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.new_float(sum_pairs(vm, args, "take the distance of", |a, b| (a - b) * (a - b))?.sqrt()))
}

fn angle(vm: &mut Machine, args: &Args) -> Result<Value> {
    let product = sum_pairs(vm, args, "calculate the angle between", |a, b| a * b)?;
    let [a, b] =
        [args[0], args[1]].map(|vector| vm.array(vector).and_then(|vector| norm_of(vm, vector)).unwrap_or(0.0));
    // Rounding can take the cosine of parallel vectors just past 1.
    Ok(vm.new_float((product / (a * b)).clamp(-1.0, 1.0).acos()))
}
