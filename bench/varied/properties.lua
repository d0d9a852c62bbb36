local ROUNDS = 1000
local PEOPLE = 300
local floor, find, sub = math.floor, string.find, string.sub
local skills = { "sword", "axe", "unarmed", "spear" }
local seed = 23

local Bag = {}
Bag.__index = Bag
function Bag.new() return setmetatable({ properties = {}, temporary = {}, template = false }, Bag) end
function Bag:set_template(ob) self.template = ob end

function Bag:set(key, value)
  local properties, slash = self.properties, find(key, "/", 1, true)
  if not slash then
    properties[key] = value
    return value
  end
  local group = sub(key, 1, slash - 1)
  if type(properties[group]) ~= "table" then properties[group] = {} end
  properties[group][sub(key, slash + 1)] = value
  return value
end

function Bag:query(key, raw)
  local value = self.properties[key]
  if value == nil then
    local slash = find(key, "/", 1, true)
    local group = slash and self.properties[sub(key, 1, slash - 1)]
    if group then value = group[sub(key, slash + 1)] end
  end
  if value == nil and self.template then value = self.template:query(key, true) end
  if type(value) == "function" and not raw then return value(self) end
  return value
end

function Bag:add(key, amount) return self:set(key, (self:query(key) or 0) + amount) end
function Bag:set_temp(key, value) self.temporary[key] = value end
function Bag:query_temp(key) return self.temporary[key] end
function Bag:delete_temp(key) self.temporary[key] = nil end

local function max_hp(who) return 60 + who:query("stats/con") * 3 + who:query("level") * 5 end
local function title(who) return who:query("name") .. " the " .. who:query("race") end

local function new_race(name, strength, constitution)
  local race = Bag.new()
  race:set("race", name)
  race:set("level", 1)
  race:set("stats/str", strength)
  race:set("stats/con", constitution)
  race:set("max_hp", max_hp)
  race:set("title", title)
  return race
end

local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function spar(me, victim)
  local skill = "skills/" .. me:query("weapon")
  local damage = me:query("stats/str") + floor((me:query(skill) or 0) / 4) + roll(10)
  if me:query_temp("stunned") then
    me:delete_temp("stunned")
    return
  end
  if victim:query("race") == "troll" then damage = damage - 4 end
  if damage > 24 then victim:set_temp("stunned", 1) end
  victim:set_temp("last_attacker", me)
  if victim:add("hp", -damage) > 0 then return end

  victim:set("hp", victim:query("max_hp"))
  victim:add("deaths", 1)
  me:set("last_kill", victim:query("title"))
  if (me:query(skill) or 0) < 40 then me:add(skill, 1) end
  if me:add("exp", victim:query("level") * 10) > me:query("level") * 200 and me:query("level") < 20 then
    me:add("level", 1)
    me:add("stats/con", 1)
    me:set("exp", 0)
    me:set("weapon", skills[roll(4) + 1])
  end
end

local races = { new_race("human", 12, 12), new_race("elf", 10, 9), new_race("troll", 16, 15) }
local people = {}
for i = 0, PEOPLE - 1 do
  local who = Bag.new()
  who:set_template(races[i % 3 + 1])
  who:set("name", "Guard " .. i)
  who:set("weapon", skills[i % 4 + 1])
  who:set("hp", who:query("max_hp"))
  people[i + 1] = who
end
for _ = 1, ROUNDS do
  for i = 1, PEOPLE do spar(people[i], people[roll(PEOPLE) + 1]) end
end

local check = 0
for _, who in ipairs(people) do
  local rival = who:query_temp("last_attacker")
  check = (check * 31 + who:query("hp") + (who:query("exp") or 0) + (who:query("deaths") or 0)
    + #(who:query("last_kill") or "") + (rival and rival:query("level") or 0)) % 1000000007
end
print(string.format("properties %d", check))
