-- The start of every script on a shard. Later files add to `ops`, and the script ends in `run()`.
--
-- ARGV is the name of an op, the index's identity, a ticket (empty for a read), and the op's
-- arguments. A script does not roll back, so an op checks all that it must before it writes.

local call = redis.call
local META, ORDER, IDS, LEVELS = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local RECEIPT_SECONDS = 86400
local ops = {}
local changed = false -- An op sets it if the entries are no longer what they were.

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
    local size = struct.unpack('<I4', sizes, 4 * at - 3)
    items[at] = sub(blob, first, first + size - 1)
    first = first + size
  end
  return items
end

-- A command on any number of arguments. `unpack` takes fewer than 8,000.
local function call_on(command, key, items)
  local total = 0
  for first = 1, #items, 4000 do
    total = total + call(command, key, unpack(items, first, math.min(first + 3999, #items)))
  end
  return total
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
  return string.format('%d %d %d', call('ZCARD', ORDER), IDS and call('HLEN', IDS) or 0,
    LEVELS and call('ZCARD', LEVELS) or 0)
end

local function forget_receipts(writer, head)
  local _, _, parts = struct.unpack('<ddI4', head)
  local fields = {'writer:' .. writer}
  for part = 1, parts do fields[part + 1] = 'reply:' .. writer .. ':' .. part end
  call_on('HDEL', META, fields)
end

local function forget_idle_writers(now)
  local sample = call('HRANDFIELD', META, 24, 'WITHVALUES')
  for at = 1, #sample, 2 do
    local writer = sample[at]:match('^writer:(.*)')
    if writer and select(2, struct.unpack('<dd', sample[at + 1])) < now - RECEIPT_SECONDS then
      forget_receipts(writer, sample[at + 1])
    end
  end
end

-- A ticket is a writer, the number of its round trip, and a number within that. The replies of
-- each writer's last round are kept, and a script that is sent again gets its first reply.
local function run_once(op, ticket, version)
  local writer, round, part = struct.unpack('<c20dI4', ticket)
  local head_field, reply_field = 'writer:' .. writer, 'reply:' .. writer .. ':' .. part
  local head, receipt = unpack(call('HMGET', META, head_field, reply_field))
  local last, _, parts = 0, 0, 0
  if head then last, _, parts = struct.unpack('<ddI4', head) end
  if round < last then return redis.error_reply('ZSETLATE its writer has moved on') end
  if round == last and receipt then return cmsgpack.unpack(receipt) end

  local reply = op(unpack(ARGV, 4))
  local now = tonumber(call('TIME')[1])
  if not head then
    forget_idle_writers(now)
  elseif round > last then
    forget_receipts(writer, head)
    parts = 0
  end
  call('HSET', META, head_field, struct.pack('<ddI4', round, now, math.max(parts, part)),
    reply_field, cmsgpack.pack(reply), 'sizes', sizes(),
    'version', digits(changed and version + 1 or version))
  return reply
end

local function run()
  local identity, state, held, version =
    unpack(call('HMGET', META, 'identity', 'state', 'sizes', 'version'))
  if identity ~= ARGV[2] or state == 'dropping' then
    return redis.error_reply('ZSETLOST it has been dropped, or its meta key is gone')
  elseif held ~= sizes() then
    return redis.error_reply('ZSETLOST a key has been deleted, evicted or changed from outside')
  elseif ARGV[3] ~= '' then
    return run_once(ops[ARGV[1]], ARGV[3], tonumber(version))
  end
  return {tonumber(version), ops[ARGV[1]](unpack(ARGV, 4))}
end

function ops.about()
  local next_id, facts = unpack(call('HMGET', META, 'next', 'facts'))
  return {call('ZCARD', ORDER), IDS and call('HLEN', IDS) or 0, next_id or '', facts or ''}
end

function ops.clear()
  changed = call('UNLINK', unpack(KEYS, 2)) > 0
  call('HDEL', META, 'wear', 'decay')
  return 0
end

function ops.nothing()
  return 0
end
