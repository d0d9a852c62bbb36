// Commands are separated by bars.
void type(string commands) {
    foreach (string command in explode(commands, "|")) {
        string output = ed_cmd(command == "_" ? "" : command);
        note("%s -> %s %d", command, describe(output), query_ed_mode());
    }
}

varargs void edit(string text, int restricted) {
    set_eval_limit(60000000);
    if (in_edit(this_object())) ed_cmd("Q");
    write_file("/text", text, 1);
    note("-- %s", describe(ed_start("/text", restricted, 7)));
}
