int id(string name) { return name == "thing"; }
int query_weight() { return 1; }
void move(object to) { move_object(to); }
void receive_message(mixed kind, string text) { }
void listen() { enable_commands(); }
// Once this is the player, what the sweep writes comes here.
void catch_tell(string line) { tell_object(master(), line); }
void event_noise(object from) { }
