local ROUNDS = 14000
local SHELF = 60
local floor, format, concat, remove, sort = math.floor, string.format, table.concat, table.remove, table.sort

local function class(parent)
  local c = {}
  for k, v in pairs(parent or {}) do c[k] = v end
  c.__index = c
  return c
end

local function index_of(list, wanted)
  for i = 1, #list do
    if list[i] == wanted then return i end
  end
end

local function map(list, f)
  local out = {}
  for i = 1, #list do out[i] = f(list[i]) end
  return out
end

-- The extra argument spares a closure, whose creation would end a LuaJIT trace.
local function filter(list, f, extra)
  local out, n = {}, 0
  for i = 1, #list do
    local value = list[i]
    if f(value, extra) then
      n = n + 1
      out[n] = value
    end
  end
  return out
end

local Ware = class()
function Ware.new(kind, name, value, serial)
  local space = name:find(" ", 1, true)
  local ids = { name:sub(1, space - 1), name:sub(space + 1), name }
  return setmetatable({ name = name, ids = ids, value = value, serial = serial, days = 0 }, kind)
end
function Ware:id(word) return index_of(self.ids, word) ~= nil end
function Ware:query_name() return self.name end
function Ware:query_value() return self.value end
function Ware:query_serial() return self.serial end

local Weapon = class(Ware)
function Weapon:id(word) return word == "weapon" or Ware.id(self, word) end
function Weapon:query_value() return Ware.query_value(self) * 3 end

local Food = class(Ware)
function Food:age() self.days = self.days + 1 end
function Food:is_spoiled() return self.days > 20 end
function Food:query_value() return self.days > 10 and floor(Ware.query_value(self) / 2) or Ware.query_value(self) end

local function price_of(ware) return floor(ware:query_value() * 5 / 4) + 1 end
local function answers_to(ware, word) return ware:id(word) end
local function affordable(ware, purse) return price_of(ware) <= purse end
local function is_fresh(ware) return not (ware.is_spoiled and ware:is_spoiled()) end
local function price_tag(ware) return format("%-20s %5d", ware:query_name(), price_of(ware)) end

local function cheapest_first(a, b)
  local difference = a:query_value() - b:query_value()
  if difference ~= 0 then return difference < 0 end
  return a:query_serial() < b:query_serial()
end

local Store = class()
function Store:take_in(ware)
  local stock = self.stock
  self.till = self.till - ware:query_value()
  stock[#stock + 1] = ware
  if #stock > SHELF then remove(stock, 1) end
end

function Store:matching(word)
  local found = filter(self.stock, answers_to, word)
  sort(found, cheapest_first)
  return found
end

function Store:list(word) return concat(map(self:matching(word), price_tag), "\n") end

function Store:sell(word, purse)
  local offers = filter(self:matching(word), affordable, purse)
  local best = offers[#offers]
  if not best then return nil end
  remove(self.stock, index_of(self.stock, best))
  self.till = self.till + price_of(best)
  return best
end

function Store:close_for_night()
  local stock, worth = self.stock, 0
  for i = 1, #stock do
    local ware = stock[i]
    if ware.age then ware:age() end
  end
  stock = filter(stock, is_fresh)
  self.stock = stock
  for i = 1, #stock do worth = worth + stock[i]:query_value() end
  return worth
end

local qualities = { "plain", "fine", "old", "elven" }
local catalogue = { { "sword", Weapon }, { "dagger", Weapon }, { "bread", Food }, { "cheese", Food },
  { "lantern", Ware }, { "rope", Ware } }
local requests = { "weapon", "fine", "bread", "old rope", "elven", "lantern", "dragon" }
local seed, made = 31, 0

local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function loot()
  local kind = catalogue[roll(#catalogue) + 1]
  local name = qualities[roll(#qualities) + 1] .. " " .. kind[1]
  made = made + 1
  return Ware.new(kind[2], name, 5 + roll(200), made - 1)
end

local store, check = setmetatable({ stock = {}, till = 0 }, Store), 0
for _ = 1, ROUNDS do
  for _ = 1, 3 do store:take_in(loot()) end
  for _ = 1, 2 do
    local word = requests[roll(#requests) + 1]
    check = check + #store:list(word)
    local bought = store:sell(word, roll(400))
    if bought then check = check + bought:query_serial() end
  end
  check = (check * 31 + store:close_for_night()) % 1000000007
end
print(format("shop %d %d", store.till, check))
