local ROUNDS = 5000
local PIECES = 200
local floor = math.floor

-- Methods are copied down, so a lookup never walks the chain.
local function class(...)
  local c = {}
  for _, parent in ipairs({ ... }) do
    for k, v in pairs(parent) do c[k] = v end
  end
  c.__index = c
  return c
end

local Base = class()
function Base:setup(what) self.name = what end
function Base:query_short() return self.name end
function Base:query_weight() return 1 end
function Base:query_value() return self.age < 50 and 2 or 1 end
function Base:absorb(damage) return damage end
function Base:pass_time() self.age = self.age + 1 end

local Portable = class(Base)
function Portable:setup(what, grade)
  Base.setup(self, what, grade)
  self.weight = 5 + grade % 20
end
function Portable:query_weight() return Base.query_weight(self) + self.weight end
function Portable:query_value() return Base.query_value(self) + floor(self:query_weight() / 4) end

local Breakable = class(Portable)
function Breakable:setup(what, grade)
  Portable.setup(self, what, grade)
  self.condition = 1000
end
function Breakable:query_condition() return self.condition end
function Breakable:query_short()
  return self.condition < 300 and "battered " .. Portable.query_short(self) or Portable.query_short(self)
end
function Breakable:query_value() return floor(Portable.query_value(self) * self.condition / 100) end
function Breakable:absorb(damage, kind)
  self.condition = self.condition - (kind == "acid" and damage * 2 or damage)
  if self.condition <= 0 then self.condition = 1000 end
  return Portable.absorb(self, damage, kind)
end
function Breakable:pass_time()
  Portable.pass_time(self)
  if self.condition < 1000 then self.condition = self.condition + 1 end
end

local Clothing = class(Breakable)
function Clothing:query_weight() return Breakable.query_weight(self) + floor(self.wetness / 8) end
function Clothing:absorb(damage, kind)
  if kind == "cold" then
    self.wetness = 40
  elseif kind == "fire" and self.wetness > 0 then
    damage = floor(damage / 2)
  end
  return Breakable.absorb(self, damage, kind)
end
function Clothing:pass_time()
  Breakable.pass_time(self)
  if self.wetness > 0 then self.wetness = self.wetness - 1 end
end

local Armour = class(Clothing)
function Armour:setup(what, grade)
  Clothing.setup(self, what, grade)
  self.rating = 2 + grade % 7
end
function Armour:query_rating() return self:query_condition() > 500 and self.rating or floor(self.rating / 2) end
function Armour:query_value() return Clothing.query_value(self) + self:query_rating() * 10 end
function Armour:absorb(damage, kind)
  return math.max(Clothing.absorb(self, damage, kind) - self:query_rating(), 0)
end

local Plate = class(Armour)
function Plate:query_weight() return Armour.query_weight(self) * 3 end
function Plate:query_rating() return Armour.query_rating(self) + 4 end
function Plate:absorb(damage, kind)
  return Armour.absorb(self, kind == "slash" and floor(damage / 2) or damage, kind)
end

local Magic = class()
function Magic:query_charges() return self.charges end
function Magic:query_value() return self.charges * 25 end
function Magic:absorb(damage, kind)
  if self.charges < 3 or kind == "slash" then return damage end
  self.charges = self.charges - 3
  return floor(damage / 3)
end
function Magic:pass_time()
  if self.charges < 12 then self.charges = self.charges + 1 end
end

local Runic = class(Plate, Magic)
function Runic:query_short()
  return self:query_charges() > 6 and Plate.query_short(self) .. " (glowing)" or Plate.query_short(self)
end
function Runic:query_value() return Plate.query_value(self) + Magic.query_value(self) end
function Runic:absorb(damage, kind) return Plate.absorb(self, Magic.absorb(self, damage, kind), kind) end
function Runic:pass_time()
  Plate.pass_time(self)
  Magic.pass_time(self)
end

local Relic = class(Runic)
function Relic:setup(what, grade)
  Runic.setup(self, "ancient " .. what, grade)
  self.rating = self.rating + 3
end
function Relic:query_rating() return Runic.query_rating(self) + self.blows % 4 end
function Relic:query_value() return Runic.query_value(self) * 2 end
function Relic:absorb(damage, kind)
  self.blows = self.blows + 1
  return Runic.absorb(self, damage, kind)
end

local classes = { Clothing, Armour, Plate, Runic, Relic }
local names = { "cloak", "helm", "greaves", "gauntlets", "shield", "cuirass" }
local harms = { "slash", "blunt", "fire", "slash", "cold", "blunt", "acid" }

local gear, seed, check = {}, 17, 0
for i = 0, PIECES - 1 do
  seed = seed * 16807 % 2147483647
  local piece = setmetatable({ name = "", age = 0, weight = 0, condition = 0, wetness = 0, rating = 0,
    charges = 0, blows = 0 }, classes[seed % #classes + 1])
  piece:setup(names[i % #names + 1], seed % 100)
  gear[i + 1] = piece
end
for round = 0, ROUNDS - 1 do
  local sum = 0
  for i = 1, PIECES do
    local piece = gear[i]
    seed = seed * 16807 % 2147483647
    sum = sum + piece:absorb(10 + seed % 40, harms[seed % 7 + 1])
    piece:pass_time()
    sum = sum + piece:query_value() + piece:query_weight()
    if round % 8 == 0 then sum = sum + #piece:query_short() end
  end
  check = (check * 31 + sum) % 1000000007
end
print(string.format("layers %d", check))
