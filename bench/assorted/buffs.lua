local ROUNDS = 1500
local PLAYERS = 300
local floor = math.floor
local stats = { "str", "dex", "con", "wis" }
local elements = { "fire", "cold", "acid" }
local seed = 23

local Bag = {}
Bag.__index = Bag
function Bag.new(fallback) return setmetatable({ props = {}, buffs = {}, fallback = fallback }, Bag) end
function Bag:set(key, value) self.props[key] = value end
function Bag:unset(key) self.props[key] = nil end
function Bag:add_buff(key, amount, ends) self.buffs[key] = { amount, ends } end
function Bag:query(key)
  local value = self.props[key]
  if value == nil then value = self.fallback and self.fallback:query(key) or 0 end
  if type(value) == "function" then value = value(self) end
  local buff = self.buffs[key]
  return buff and value + buff[1] or value
end
function Bag:add(key, amount) self.props[key] = (self.props[key] or 0) + amount end
function Bag:expire(now)
  local gone, buffs = 0, self.buffs
  for key, buff in pairs(buffs) do
    if buff[2] <= now then buffs[key], gone = nil, gone + 1 end
  end
  return gone
end

local function dice(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function capacity(who) return who:query("str") * 5 + who:query("con") end

local function make_player(race)
  local who = Bag.new(race)
  who:set("hp", 100)
  who:set(stats[dice(4) + 1], 18)
  who:set("capacity", capacity)
  return who
end

local function act(who, foe, now)
  local element = elements[dice(3) + 1]
  local damage = who:query("wis") + floor(who:query("str") / 2) - foe:query("resist/" .. element)
  if who:query("stunned") ~= 0 then
    who:unset("stunned")
    return 0
  end
  foe:add("hp", -damage)
  foe:set("last_hit", element)
  if foe:query("hp") <= 0 then
    foe:set("hp", 60 + foe:query("con") * 3)
    who:add("kills", 1)
  end
  local luck = dice(8)
  if luck == 0 then foe:set("stunned", 1)
  elseif luck == 1 then foe:add_buff("resist/" .. element, 4, now + 6)
  elseif luck <= 3 then who:add_buff(stats[now % 4 + 1], 1 + dice(5), now + 9) end
  return damage + who:query("capacity") + #who:query("last_hit") + who:query("kills")
end

local base, races, players, check, expired = Bag.new(false), {}, {}, 0, 0
base:set("last_hit", "nothing")
for _, stat in ipairs(stats) do base:set(stat, 10) end
for i = 0, 4 do
  local race = Bag.new(base)
  race:set(stats[i % 4 + 1], 12 + i)
  race:set("resist/" .. elements[i % 3 + 1], 3 + i)
  races[i + 1] = race
end
for i = 0, PLAYERS - 1 do players[i + 1] = make_player(races[i % 5 + 1]) end
for now = 0, ROUNDS - 1 do
  for i = 1, PLAYERS do
    local who = players[i]
    check = (check * 31 + act(who, players[dice(PLAYERS) + 1], now)) % 1000000007
    if now % 3 == 0 then expired = expired + who:expire(now) end
  end
end
print(string.format("buffs %d %d", expired, check))
