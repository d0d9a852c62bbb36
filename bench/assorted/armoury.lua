local ROUNDS = 2400
local RACK = 400
local floor, max = math.floor, math.max

local function class(...)
  local c = {}
  for _, parent in ipairs({ ... }) do
    for k, v in pairs(parent) do c[k] = v end
  end
  c.__index = c
  return c
end

local Base = class()
function Base:setup(grade) self.weight, self.value = 10 + grade % 17, 50 + grade % 90 end
function Base:query_weight() return self.weight end
function Base:query_value() return self.value end
function Base:query_damage() return 1 end
function Base:id(word) return word == "thing" end
function Base:used() end
function Base:query_rating() return floor(self:query_value() * 10 / self:query_weight()) end

local Durable = class(Base)
function Durable:setup(grade) Base.setup(self, grade); self.condition = 1000 - grade % 300 end
function Durable:query_condition() return self.condition end
function Durable:repair() self.condition = 1000 end
function Durable:query_value() return floor(Base.query_value(self) * (self.condition + 200) / 1200) end
function Durable:used(force) Base.used(self, force); self.condition = max(self.condition - force, 0) end

local Weapon = class(Durable)
function Weapon:setup(grade) Durable.setup(self, grade); self.wc = 8 + grade % 12 end
function Weapon:query_value() return Durable.query_value(self) + self.wc * 5 end
function Weapon:id(word) return word == "weapon" or Durable.id(self, word) end
function Weapon:query_damage(armour)
  local damage = floor(self.wc * self:query_condition() / 1000) + floor(self:query_weight() / 8) - armour
  return Durable.query_damage(self, armour) + max(damage, 0)
end

local Blade = class(Weapon)
function Blade:setup(grade) Weapon.setup(self, grade); self.edge = 40 end
function Blade:repair() Weapon.repair(self); self.edge = 40 end
function Blade:query_damage(armour) return Weapon.query_damage(self, armour) + floor(self.edge / 10) end
function Blade:id(word) return word == "blade" or Weapon.id(self, word) end
function Blade:used(force)
  Weapon.used(self, force)
  if force > 6 and self.edge > 0 then self.edge = self.edge - 1 end
end

local Sword = class(Blade)
function Sword:query_weight() return Blade.query_weight(self) + 12 end
function Sword:query_value() return floor(Blade.query_value(self) * 3 / 2) end
function Sword:query_damage(armour) return Blade.query_damage(self, floor(armour / 2)) end
function Sword:id(word) return word == "sword" or Blade.id(self, word) end

local Magic = class()
function Magic:recharge(amount) self.charges = self.charges + amount end
function Magic:query_charges() return self.charges end
function Magic:discharge()
  if self.charges < 3 then return 0 end
  self.charges = self.charges - 3
  return 7
end

local Rune = class(Sword, Magic)
function Rune:setup(grade) Sword.setup(self, grade); self.charges = grade % 9 end
function Rune:query_value() return Sword.query_value(self) + self:query_charges() * 20 end
function Rune:query_damage(armour) return Sword.query_damage(self, armour) + self:discharge() end
function Rune:id(word) return word == "runesword" or Sword.id(self, word) end
function Rune:used(force) Sword.used(self, floor(force / 2)); self:recharge(1) end

local Relic = class(Rune)
function Relic:setup(grade) Rune.setup(self, grade); self.fame = 0 end
function Relic:query_weight() return floor(Rune.query_weight(self) * 2 / 3) end
function Relic:query_value() return Rune.query_value(self) + self.fame end
function Relic:query_damage(armour) return Rune.query_damage(self, armour) + floor(self.fame / 100) end
function Relic:id(word) return word == "relic" or Rune.id(self, word) end
function Relic:used(force) Rune.used(self, force); self.fame = (self.fame + force) % 500 end

local kinds = { Weapon, Blade, Sword, Rune, Relic }
local words = { "sword", "thing", "relic", "shield", "blade", "weapon" }
local seed, repairs = 17, 0

local function dice(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function drill(weapon)
  local dealt = 0
  for _ = 1, 1 + dice(3) do
    local armour = dice(10)
    dealt = dealt + weapon:query_damage(armour)
    weapon:used(armour + 2)
  end
  if weapon:query_condition() < 250 then weapon:repair(); repairs = repairs + 1 end
  return dealt
end

local function best_rating(rack, word)
  local best = 0
  for i = 1, #rack do
    if rack[i]:id(word) then best = max(best, rack[i]:query_rating()) end
  end
  return best
end

local rack, check = {}, 0
for i = 1, RACK do
  rack[i] = setmetatable({}, kinds[dice(5) + 1])
  rack[i]:setup(dice(1000))
end
for round = 0, ROUNDS - 1 do
  local dealt = 0
  for i = 1, RACK do dealt = dealt + drill(rack[i]) end
  check = (check * 31 + dealt + best_rating(rack, words[round % 6 + 1])) % 1000000007
end
print(string.format("armoury %d %d", repairs, check))
