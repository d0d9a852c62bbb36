//! What mudlib code asks about users. A script has no connections, so none of its objects is one.

use hauki_interp::{Args, Machine, Result, Value};

efuns! {
    /// The objects that have a connection. A script has none.
    "object *users()", Pure => |vm, _| Ok(vm.empty_array());
    /// Whether an object has a connection, which in a script none has.
    "int interactive(object = this_object())", Pure => is_user;
    /// Whether an object has ever had a connection.
    "int userp(object)", Pure => is_user;
    /// Whether an object is a user with a wizard's rights.
    "int wizardp(object)", Pure => is_user;
    /// As `find_living`, among the objects that have ever had a connection.
    "object find_player(string)", Pure => |vm, args| args.str(vm, 0).map(|_| Value::ZERO);
}

fn is_user(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.object(vm, 0).map(|_| Value::ZERO)
}
