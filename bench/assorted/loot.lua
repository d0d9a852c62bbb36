local ROUNDS = 220000
local seed = 41
local tables = {
  coins = { "any", 3, 12, 40, { "times", 3, 7 } },
  junk = { "any", "bone", "rag", "bent nail", 0, "candle stub" },
  gems = { "any", { name = "opal", value = 60 }, { name = "ruby", value = 210, bonus = "@coins" } },
  arms = { "any", { name = "dirk", value = "@coins" },
    { name = "axe", value = 35, bonus = { "chance", 25, "@gems" } } },
  rat = { "all", "@junk", { "chance", 30, "@coins" } },
  orc = { "all", "@arms", { "times", 2, "@junk" }, "@coins", function(level) return level * 2 + 1 end },
  chest = { "times", 4, { "any", "@gems", "@coins", "@arms", { "chance", 20, "@chest" } } },
  dragon = { "all", "@chest", { "times", 3, "@orc" },
    function(level) return level > 20 and "scale" or level * level end },
}

local function dice(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function roll(what, level)
  local kind = type(what)
  if kind == "string" then
    if what:byte(1) == 64 then return roll(tables[what:sub(2)], level) end
    return what
  end
  if kind == "function" then return what(level) end
  if kind ~= "table" then return what or 0 end
  if what.name then
    return { name = what.name, value = roll(what.value, level), bonus = roll(what.bonus, level) }
  end
  local op = what[1]
  if op == "any" then return roll(what[2 + dice(#what - 1)], level) end
  if op == "chance" then return dice(100) < what[2] and roll(what[3], level) or 0 end
  local out = {}
  if op == "times" then
    for i = 1, what[2] do out[i] = roll(what[3], level) end
  else
    for i = 2, #what do out[i - 1] = roll(what[i], level) end
  end
  return out
end

local function appraise(thing, seen)
  local kind = type(thing)
  if kind == "number" then return thing end
  if kind == "string" then
    seen[thing] = (seen[thing] or 0) + 1
    return #thing
  end
  if thing.name then
    return appraise(thing.name, seen) + appraise(thing.value, seen) + appraise(thing.bonus, seen)
  end
  local total = 0
  for i = 1, #thing do total = total + appraise(thing[i], seen) end
  return total
end

local foes = { "@rat", "@orc", "@rat", "@chest", "@orc", "@dragon" }
local seen, check, items = {}, 0, 0
for round = 0, ROUNDS - 1 do
  check = (check * 31 + appraise(roll(foes[dice(6) + 1], round % 40), seen)) % 1000000007
end
for name, count in pairs(seen) do items = items + count * #name end
print(string.format("loot %d %d", items, check))
