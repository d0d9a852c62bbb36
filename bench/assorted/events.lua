local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local Listener = {}
Listener.__index = Listener
function Listener:follow(topic) self.topics[#self.topics + 1] = topic end
function Listener:follows(topic)
  for _, each in ipairs(self.topics) do
    if each == topic then return true end
  end
  return false
end
function Listener:query_mood() return self.mood end
function Listener:on_gift(event) self.mood = math.min(100, self.mood + event.amount) end
function Listener:on_insult(event) self.mood = math.max(-100, self.mood - event.amount) end
function Listener:on_rumour(event) self.heard[event.from] = (self.heard[event.from] or 0) + event.amount end

local function filter(items, keep)
  local out = {}
  for _, item in ipairs(items) do
    if keep(item) then out[#out + 1] = item end
  end
  return out
end

local topics, crowd, check = { "gift", "insult", "rumour" }, {}, 0
for i = 1, 60 do
  crowd[i] = setmetatable({ heard = {}, topics = {}, mood = 0 }, Listener)
  crowd[i]:follow(topics[roll(3) + 1])
  crowd[i]:follow(topics[roll(3) + 1])
end
for round = 0, 99999 do
  local topic = topics[roll(3) + 1]
  local event = { from = crowd[roll(60) + 1], amount = roll(9) }
  for _, each in ipairs(filter(crowd, function(ob) return ob:follows(topic) end)) do each["on_" .. topic](each, event) end
  if round % 10 == 0 then
    for _, each in ipairs(crowd) do check = (check * 31 + each:query_mood() + 100) % 1000000007 end
  end
end
for _ in pairs(crowd[1].heard) do check = check + 1 end
print(string.format("events %d", check))
