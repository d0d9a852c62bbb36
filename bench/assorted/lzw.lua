local ffi = require("ffi")
local band, bxor, rshift, sub = bit.band, bit.bxor, bit.rshift, string.sub
local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function pack(text)
  local codes, out, next, phrase = {}, {}, 256, ""
  for c = 32, 126 do codes[string.char(c)] = c end
  for i = 1, #text do
    local longer = phrase .. sub(text, i, i)
    if codes[longer] then
      phrase = longer
    else
      out[#out + 1] = codes[phrase]
      codes[longer] = next
      next = next + 1
      phrase = sub(text, i, i)
    end
  end
  out[#out + 1] = codes[phrase]
  return out
end

local function checksum(bytes, size)
  local crc = 0xffff
  for i = 0, size - 1 do
    crc = bxor(crc, bytes[i])
    for _ = 1, 8 do crc = band(crc, 1) ~= 0 and bxor(rshift(crc, 1), 0xa001) or rshift(crc, 1) end
  end
  return crc
end

local words, check = {}, 0
for word in ("the orc hits you hard with a rusty sword and misses north south gold"):gmatch("%S+") do
  words[#words + 1] = word
end
for _ = 1, 400 do
  local parts = {}
  for i = 1, 1500 do parts[i] = words[roll(#words) + 1] end
  local codes = pack(table.concat(parts, " ") .. " ")
  local bytes = ffi.new("uint8_t[?]", 2 * #codes)
  for i = 0, #codes - 1 do
    bytes[2 * i] = band(codes[i + 1], 255)
    bytes[2 * i + 1] = rshift(codes[i + 1], 8)
  end
  check = (check * 31 + checksum(bytes, 2 * #codes)) % 1000000007
end
print(string.format("lzw %d", check))
