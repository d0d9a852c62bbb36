// The twin of examples/backend.rs on Node's http module.
const http = require("node:http");

const MONSTERS = 10000;

class Monster {
  constructor(name, seed) {
    this.name = name;
    this.enemy = null;
    this.seed = seed;
    this.strength = 8 + this.roll(10);
    this.dexterity = 8 + this.roll(10);
    this.armour = this.roll(5);
    this.hp = 100;
    this.stamina = 20;
    this.poison = this.cooldown = this.deaths = this.gold = 0;
  }

  roll(sides) {
    this.seed = (this.seed * 1103 + 12345) & 0xfffff;
    return (this.seed >> 4) % sides;
  }

  takeDamage(amount, venom) {
    this.hp -= amount;
    this.poison += venom;
    if (this.hp > 0) return false;
    this.deaths++;
    this.hp = 100;
    this.poison = 0;
    return true;
  }

  attack() {
    this.stamina -= 5;
    if (this.roll(20) + this.dexterity < this.enemy.dexterity + 5) return 0;
    const damage = (this.strength >> 1) + this.roll(8) - this.enemy.armour;
    if (this.enemy.takeDamage(damage, this.roll(10) ? 0 : 3)) {
      this.gold += 10 + this.roll(20);
      this.cooldown = 3;
    }
    return damage;
  }

  tick() {
    if (this.poison > 0) {
      this.poison--;
      if (this.hp > 1) this.hp--;
    } else if (this.hp < 100) {
      this.hp++;
    }
    if (this.stamina < 20) this.stamina += 2;
    if (this.cooldown > 0) {
      this.cooldown--;
      return 0;
    }
    return this.stamina >= 5 ? this.attack() : 0;
  }
}

const monsters = Array.from({ length: MONSTERS }, (_, i) => new Monster(`orc ${i}`, i * 97 + 1));
monsters.forEach((monster, i) => (monster.enemy = monsters[(i * 7 + 13) % MONSTERS]));
let battles = 0;
let cursor = 0;

function battle({ ticks = 200 }) {
  let [hits, damage, best, champion] = [0, 0, 0, monsters[cursor]];
  for (let tick = 0; tick < ticks; tick++) {
    cursor = (cursor + 7919) % MONSTERS;
    const monster = monsters[cursor];
    const dealt = monster.tick();
    if (dealt > 0) {
      hits++;
      damage += dealt;
    }
    if (dealt > best) {
      best = dealt;
      champion = monster;
    }
  }
  return { battle: ++battles, hits, damage, champion: champion.name };
}

function answer(response, status, type, body) {
  response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(body) });
  response.end(body);
}

const server = http.createServer((request, response) => {
  if (request.method === "GET" && request.url === "/hello") {
    answer(response, 200, "text/plain; charset=utf-8", "hello");
  } else if (request.method === "POST" && request.url === "/battle") {
    let body = "";
    request.setEncoding("utf8");
    request.on("data", (chunk) => (body += chunk));
    request.on("end", () => {
      try {
        answer(response, 200, "application/json", JSON.stringify(battle(JSON.parse(body))));
      } catch {
        answer(response, 400, "text/plain", "bad request");
      }
    });
  } else {
    answer(response, 404, "text/plain", "not found");
  }
});
server.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
