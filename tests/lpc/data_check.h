// Prints values so that their types show, and the order of a mapping's keys does not.

// Prints an expression and its value, or its error's message.
#define CHECK(expression) report(#expression, catch(result = (expression)))
// The same, without the wording of the error.
#define TRY(expression) report(#expression, catch(result = (expression)) && "*")

class pair {
    mixed first;
    mixed second;
}

mixed result, undefined, a, b;

// Hides a value from constant folding and from static type checks.
mixed dyn(mixed value) { return value; }

mixed *arguments(mixed *all...) { return all; }

string show(mixed value) {
    string *parts = ({});

    switch (typeof(value)) {
    case "int":
        return undefinedp(value) ? "undefined" : "" + value;
    case "float":
        return value != value ? "nan" : sprintf("%f", value);
    case "string":
        return "\"" + replace_string(replace_string(value, "\n", "\\n"), "\r", "\\r") + "\"";
    case "array":
        foreach (mixed element in value)
            parts += ({ show(element) });
        return "({" + implode(parts, ",") + "})";
    case "mapping":
        foreach (mixed key, mixed element in value)
            parts += ({ show(key) + ":" + show(element) });
        return "([" + implode(sort_array(parts, 1), ",") + "])";
    case "class":
        return "class" + show(disassemble_class(value));
    case "buffer":
        for (int i = 0; i < sizeof(value); i++)
            parts += ({ "" + value[i] });
        return "buffer(" + implode(parts, ",") + ")";
    default:
        return typeof(value);
    }
}

void report(string expression, mixed error) {
    write(expression + " => " + (error ? trim("error " + replace_string(error[1..], "\n", " ")) : show(result)) + "\n");
}
