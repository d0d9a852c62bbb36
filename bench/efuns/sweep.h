// Times expressions, and prints for each: its name, the size of its input, nanoseconds, and the size of its result.

// A case whose work does not depend on `n`, and one whose work does.
#define ONCE(name, expression) if (n == SMALL) EACH(name, expression)
#define EACH(name, expression) measure(name, function(int turns) { while (turns--) result = (expression); })

#define SMALL 8
#define SIZES ({ SMALL, 1000, 16000 })
#define BATCH_NS 1000000
#define BATCHES 7

// The inputs: each has `n` words or elements.
int n;
int *numbers;
string *words, text, wide, lines;
mapping table;
mixed result, input, other;

void cases();

int time_batch(function batch, int turns) {
    int start = perf_counter_ns();

    evaluate(batch, turns);
    return perf_counter_ns() - start;
}

// The quickest of several short batches is the one that other processes disturbed least.
void measure(string name, function batch) {
    int turns = 1, best;

    while ((best = min(({ time_batch(batch, turns), time_batch(batch, turns) }))) < BATCH_NS)
        turns *= 2;
    for (int i = 0; i < BATCHES && best < 50 * BATCH_NS; i++)
        best = min(({ best, time_batch(batch, turns) }));
    write(sprintf("%s\t%d\t%.1f\t%d\n", name, n, to_float(best) / turns, sizeof(result)));
}

void main() {
    string *stems = ({ "the", "Rusty", "sword", "lies", "beside", "a", "glimmering", "pool" });

    foreach (n in SIZES) {
        numbers = allocate(n, (: $1 * 7919 % 16001 :));
        words = allocate(n, (: $(stems)[$1 % 8] + ($1 < 8 ? "" : "" + numbers[$1]) :));
        text = implode(words, " ");
        wide = replace_string(text, "e", "é");
        lines = implode(words, "\n");
        table = allocate_mapping(words, numbers);
        cases();
    }
}
