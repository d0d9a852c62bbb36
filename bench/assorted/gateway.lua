local ROUNDS = 530000
local CAPACITY = 500
local cache, cached, buckets, hits, refused = {}, 0, {}, 0, 0
local ring = {}
ring.newer, ring.older = ring, ring

local function detach(e) e.newer.older, e.older.newer = e.older, e.newer end

local function attach(e)
  e.older, e.newer = ring.older, ring
  ring.older.newer = e
  ring.older = e
end

local function allowed(user, now)
  local b = buckets[user]
  if not b then
    b = { tokens = 1000, stamp = now }
    buckets[user] = b
  end
  b.tokens, b.stamp = math.min(b.tokens + now - b.stamp, 1000), now
  if b.tokens < 200 then return false end
  b.tokens = b.tokens - 200
  return true
end

local function serve(request, now)
  local path, query = request:match("^GET ([^?]*)%?(.*)")
  if not path then return "400 Bad Request" end
  local args = {}
  for name, value in query:gmatch("([^&=]+)=([^&]*)") do args[name] = value end
  if not allowed(args.user, now) then
    refused = refused + 1
    return "429 Slow down, " .. args.user
  end
  local key = path .. "#" .. args.page
  local e = cache[key]
  if e then
    hits = hits + 1
    detach(e)
  else
    if cached >= CAPACITY then
      e = ring.newer
      detach(e)
      cache[e.key], cached = nil, cached - 1
    end
    local body = string.format("<h1>%s</h1><p>From row %d at %d</p>", path:sub(2):upper(), tonumber(args.page) * 20, now)
    e = { key = key, body = body, newer = false, older = false }
    cache[key], cached = e, cached + 1
  end
  attach(e)
  return "200 " .. #e.body .. " " .. e.body
end

local pages = { "/who", "/help/combat", "/scores", "/news", "/guilds/mages", "/map", "/finger" }
local seed, check = 61, 0
for now = 0, ROUNDS - 1 do
  seed = seed * 16807 % 2147483647
  local reply = serve((seed % 53 ~= 0 and "GET " or "PUT ") .. pages[seed % 7 + 1] .. "?user=u" .. seed % 311
    .. "&page=" .. math.floor(seed / 7) % (seed % 3 ~= 0 and 40 or 400) .. "&lang=en", now)
  check = (check * 31 + #reply + reply:byte(seed % #reply + 1)) % 1000000007
end
print(string.format("gateway %d %d %d", hits, refused, check))
