int id(string name) { return name == "thing"; }
int query_weight() { return 1; }
void move(object to) { move_object(to); }
void receive_message(mixed kind, string text) { }
void event_noise(object from) { }
