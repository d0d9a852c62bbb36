// A value of each type, and tables of what an operation gives for them. "!" is an error.

#include "data_check.h"

#define KINDS 16

// Made anew for each use, since an operation may change it.
mixed operand(int kind) {
    switch (kind) {
    case 0: return 0;
    case 1: return undefined;
    case 2: return 2;
    case 3: return -7;
    case 4: return 5000000001;
    case 5: return 2.5;
    case 6: return 0.0;
    case 7: return "";
    case 8: return "abc";
    case 9: return ({});
    case 10: return ({ 2, 98, 2 });
    case 11: return ([ 2: 3, "abc": 4 ]);
    case 12: return new(class pair, first: 1, second: 2);
    case 13: return to_buffer("xyz");
    case 14: return this_object();
    case 15: return (: dyn :);
    }
}

string outcome(function operation, mixed *operands...) {
    return catch(result = evaluate(operation, operands...)) ? "!" : show(result);
}

void row(string title, function operation, mixed *before...) {
    string line = title + ":";

    for (int kind = 0; kind < KINDS; kind++)
        line += " " + outcome(operation, before..., operand(kind));
    write(line + "\n");
}

// A row for each left operand and a column for each right one.
void table(string title, function operation) {
    for (int left = 0; left < KINDS; left++)
        row(show(operand(left)) + " " + title, (: evaluate($1, operand($2), $3) :), operation, left);
    write("\n");
}
