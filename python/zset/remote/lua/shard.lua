-- The start of every script on a shard. Later files add to `ops` and `hooks`, and the script ends
-- in `read()` or, after commit.lua, in `write()`.
--
-- ARGV is the name of an op, the object's options, the inferred options that the client knows (or
-- nothing), an idempotency key (empty for a read), and the op's arguments. Given only META, it
-- checks no sizes. In META, the inferred options are the field 'facts'.

local META, ORDER, IDS, LEVELS = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local JOURNAL_FROM = 16384 -- One script can read a shard of up to so many entries whole.
local ops, hooks, size = {}, {}, {}

-- Lua's own < follows the server's locale.
local function less(a, b)
  for at = 1, math.min(#a, #b) do
    local x, y = a:byte(at), b:byte(at)
    if x ~= y then return x < y end
  end
  return #a < #b
end

-- The strings in a blob, given the size of each, or one size for all.
local function split(blob, sizes)
  local items, sub, first = {}, string.sub, 1
  local width = #sizes == 4 and struct.unpack('<I4', sizes) or 0
  if width > 0 then
    for at = 1, #blob / width do items[at] = sub(blob, (at - 1) * width + 1, at * width) end
    return items
  end
  for at = 1, #sizes / 4 do
    local length = struct.unpack('<I4', sizes, 4 * at - 3)
    items[at] = sub(blob, first, first + length - 1)
    first = first + length
  end
  return items
end

-- Some servers would write a round number with an exponent.
local function digits(number)
  return string.format('%d', number)
end

local function count_below(entry)
  return call('ZLEXCOUNT', ORDER, '-', '(' .. entry)
end

local function entries_at(first, count, backward)
  if count <= 0 then return {} end
  local last = first + count - 1
  return call(backward and 'ZREVRANGE' or 'ZRANGE', ORDER, digits(first), digits(last))
end

local function sizes()
  return string.format('%d %d %d', size[ORDER], size[IDS] or 0, size[LEVELS] or 0)
end

-- Whether one set of options, in JSON, has all of another; and whether the two disagree.
local function includes(whole, part)
  local inferred, lacking = cjson.decode(whole or '{}'), false
  for name, value in pairs(cjson.decode(part or '{}')) do
    if inferred[name] ~= nil and inferred[name] ~= value then return false, true end
    lacking = lacking or inferred[name] == nil
  end
  return not lacking, false
end

-- Refuse a shard that is not whole, or that holds other types than the client believes. Returns
-- META's options, state, inferred options, sizes and version, and then the fields named.
local function open(...)
  local meta = call('HMGET', META, 'options', 'state', 'facts', 'sizes', 'version', ...)
  if meta[1] ~= ARGV[2] or meta[2] ~= 'ready' then
    error({err = 'ZSETGONE has been dropped, or its meta key is gone'})
  elseif meta[3] ~= ARGV[3] and ARGV[3] ~= '' and select(2, includes(meta[3], ARGV[3])) then
    error({err = 'ZSETTYPES now holds other types than this handle'})
  elseif ORDER then
    size[ORDER] = call('ZCARD', ORDER)
    if IDS then size[IDS] = call('HLEN', IDS) end
    if LEVELS then size[LEVELS] = call('ZCARD', LEVELS) end
    if meta[4] ~= sizes() and ARGV[1] ~= 'repair' then
      error({err = 'ZSETLOST has had a key deleted, evicted or changed from outside'})
    end
  end
  return meta
end

local function read()
  return {tonumber(open()[5]), ops[ARGV[1]](unpack(ARGV, 5))}
end

