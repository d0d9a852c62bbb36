local ROUNDS = 95000
local PLAYERS = 120
local concat, remove = table.concat, table.remove
local names = { "gossip", "newbie", "trade", "guild", "wizard" }
local members, seed = {}, 101

local function index_of(list, value)
  for i = 1, #list do
    if list[i] == value then return i end
  end
end

local Listener = {}
Listener.__index = Listener
function Listener.new(name, level)
  return setmetatable({ name = name, level = level, ignored = {}, history = {}, heard = 0 }, Listener)
end
function Listener:query_name() return self.name end
function Listener:query_level() return self.level end
function Listener:query_heard() return self.heard + #concat(self.history) end
function Listener:ignores(who) return index_of(self.ignored, who) ~= nil end
function Listener:ignore(who)
  local list = self.ignored
  local at = index_of(list, who)
  if at then remove(list, at); return end
  if #list >= 5 then remove(list, 1) end
  list[#list + 1] = who
end
function Listener:hear(message)
  local history = self.history
  local n = #history + 1
  self.heard, history[n] = self.heard + #message, message
  if n > 20 then self.history = { unpack(history, n - 9, n) } end
end

local function dice(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function tune(who, channel)
  local list = members[channel]
  local at = index_of(list, who)
  if at then remove(list, at) else list[#list + 1] = who end
end

local function broadcast(speaker, channel, text)
  local name, list, audience, n = speaker:query_name(), members[channel], {}, 0
  for i = 1, #list do
    local who = list[i]
    if who ~= speaker and not who:ignores(name) then
      n = n + 1
      audience[n] = who
    end
  end
  local message = "[" .. channel .. "] " .. name .. ": " .. text .. "\n"
  for i = 1, n do audience[i]:hear(message) end
  speaker:hear("[" .. channel .. "] You: " .. text .. "\n")
  return n
end

local function by_rank(a, b)
  local gap = b:query_level() - a:query_level()
  if gap ~= 0 then return gap < 0 end
  return a:query_name() < b:query_name()
end

local function who_list(channel)
  local list = { unpack(members[channel]) }
  table.sort(list, by_rank)
  for i = 1, #list do list[i] = list[i]:query_name() end
  return concat(list, ", ")
end

local players, check = {}, 0
for _, channel in ipairs(names) do members[channel] = {} end
for i = 0, PLAYERS - 1 do
  local who = Listener.new("Player" .. i, dice(30))
  players[i + 1] = who
  tune(who, "gossip")
  tune(who, names[2 + i % 4])
end
for _ = 1, ROUNDS do
  local who = players[dice(PLAYERS) + 1]
  local channel = names[dice(5) + 1]
  local action = dice(20)
  if action <= 2 then
    tune(who, channel)
  elseif action <= 4 then
    who:ignore(players[dice(PLAYERS) + 1]:query_name())
  elseif action == 5 then
    local list = who_list(channel) .. "."
    check = check + list:byte(seed % #list + 1)
  else
    check = (check * 31 + broadcast(who, channel, "selling " .. dice(500) .. " pelts")) % 1000000007
  end
end
for _, who in ipairs(players) do check = (check * 31 + who:query_heard()) % 1000000007 end
print(string.format("channels %d", check))
