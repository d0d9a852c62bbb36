-- The twin of examples/backend/{site,arena,monster}.lpc.
local band, rshift = bit.band, bit.rshift
local MONSTERS = 10000

local Monster = {}
Monster.__index = Monster

function Monster:roll(sides)
  self.seed = band(self.seed * 1103 + 12345, 0xfffff)
  return rshift(self.seed, 4) % sides
end

function Monster.new(name, seed)
  local self = setmetatable({ name = name, enemy = false, seed = seed, strength = 0, dexterity = 0, armour = 0,
    hp = 100, stamina = 20, poison = 0, cooldown = 0, deaths = 0, gold = 0 }, Monster)
  self.strength = 8 + self:roll(10)
  self.dexterity = 8 + self:roll(10)
  self.armour = self:roll(5)
  return self
end

function Monster:take_damage(amount, venom)
  self.hp = self.hp - amount
  self.poison = self.poison + venom
  if self.hp > 0 then return false end
  self.deaths = self.deaths + 1
  self.hp = 100
  self.poison = 0
  return true
end

function Monster:attack()
  local enemy = self.enemy
  self.stamina = self.stamina - 5
  if self:roll(20) + self.dexterity < enemy.dexterity + 5 then return 0 end
  local damage = rshift(self.strength, 1) + self:roll(8) - enemy.armour
  if enemy:take_damage(damage, self:roll(10) ~= 0 and 0 or 3) then
    self.gold = self.gold + 10 + self:roll(20)
    self.cooldown = 3
  end
  return damage
end

function Monster:tick()
  if self.poison > 0 then
    self.poison = self.poison - 1
    if self.hp > 1 then self.hp = self.hp - 1 end
  elseif self.hp < 100 then
    self.hp = self.hp + 1
  end
  if self.stamina < 20 then self.stamina = self.stamina + 2 end
  if self.cooldown > 0 then
    self.cooldown = self.cooldown - 1
    return 0
  end
  return self.stamina >= 5 and self:attack() or 0
end

local monsters, battles, cursor = {}, 0, 0
for i = 0, MONSTERS - 1 do monsters[i + 1] = Monster.new("orc " .. i, i * 97 + 1) end
for i = 0, MONSTERS - 1 do monsters[i + 1].enemy = monsters[(i * 7 + 13) % MONSTERS + 1] end

function hello() return "hello" end

function battle(challenge)
  local hits, damage, best, champion = 0, 0, 0, monsters[cursor + 1]
  for _ = 1, challenge.ticks do
    cursor = (cursor + 7919) % MONSTERS
    local monster = monsters[cursor + 1]
    local dealt = monster:tick()
    if dealt > 0 then
      hits = hits + 1
      damage = damage + dealt
    end
    if dealt > best then best, champion = dealt, monster end
  end
  battles = battles + 1
  return { battle = battles, hits = hits, damage = damage, champion = champion.name }
end
