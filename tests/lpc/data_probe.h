// Gives each argument of each efun a value of every type in turn, and prints the results of those that it takes.
#include "data_check.h"

mixed *samples() {
    return ({
        0, -1, 3, 1.5, "", "ab", ({}), ({ 1, "a" }), ([ 1: 2 ]), (: 4 :), this_object(), to_buffer("z"),
        new(class pair, first: 1),
    });
}

void probe(string name, function call, mixed *valid...) {
    for (int place = 0; place < sizeof(valid); place++) {
        write(name + " " + (place + 1) + ":");
        foreach (mixed sample in samples()) {
            mixed *given = copy(valid);

            given[place] = sample;
            a = show(sample);
            if (!catch(result = evaluate(call, given...)))
                write(" " + a + "=" + show(result));
        }
        write("\n");
    }
}
