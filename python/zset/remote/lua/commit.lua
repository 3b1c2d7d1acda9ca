-- What every write shares: counting the keys' sizes, the journal, and receipts.
--
-- Nothing may fail after a script's first write. So an op reads, checks and calls `permit` first.
-- And it never touches a key that it has emptied, which in a migrating slot would be an error.

local RECEIPT_SECONDS, TIDIED_A_CALL = 86400, 1024
local changed = false -- Whether the entries are no longer what they were.
local notes = {} -- Fields and values for META.
local journal -- In a large shard, for snapshot.lua: 1 or -1, and then the item that came or went.
local held_sizes, is_repairing -- For repair.lua.

local function note(field, value)
  notes[#notes + 1], notes[#notes + 2] = field, value
end

-- Put every `step`th of some items in the journal, if there is one.
local function log(sign, items, step)
  local changes, count = journal, journal and #journal
  for at = step, changes and #items or 0, step do
    changes[count + 1], changes[count + 2], count = sign, items[at], count + 2
  end
end

-- HSET and ZADD add to a key, and HDEL and ZREM remove. Returns how many members came or went.
local function change(command, key, items)
  local before, sign = size[key], (command == 'HSET' or command == 'ZADD') and 1 or -1
  for first = 1, #items, 4000 do -- `unpack` takes fewer than 8,000.
    if sign < 0 and size[key] == 0 then break end
    local last = math.min(first + 3999, #items)
    size[key] = size[key] + sign * call(command, key, unpack(items, first, last))
  end
  return sign * (size[key] - before)
end

-- Delete the last of META's fields that are numbered from `first` up to `stop`, and return the new
-- stop. It is only tidying, so a refusal does no harm.
local function tidy(prefix, first, stop)
  local fields, left = {}, math.max(first, stop - TIDIED_A_CALL)
  for number = left, stop - 1 do fields[#fields + 1] = prefix .. digits(number) end
  if fields[1] then redis.pcall('HDEL', META, unpack(fields)) end
  return left
end

local function forget_idle_writers(now)
  local sample = redis.pcall('HRANDFIELD', META, 24, 'WITHVALUES')
  for at = 1, #sample, 2 do
    if sample[at]:sub(1, 7) == 'writer:' then
      local round, time, parts = struct.unpack('<ddI4', sample[at + 1])
      if time < now - RECEIPT_SECONDS then
        local left = tidy('reply:' .. sample[at]:sub(8) .. ':', 1, parts + 1) - 1
        if left == 0 then return redis.pcall('HDEL', META, sample[at]) end
        return note(sample[at], struct.pack('<ddI4', round, time, left))
      end
    end
  end
end

-- The journal is a ring of fields in META, each with a version and up to 16 changes. A version
-- that has no field is a gap, at which a reader starts again. Returns the new version.
local function record_changes(version, ring)
  if not (journal and journal[1]) then return version + 1 end
  local wanted = size[ORDER] > 2 ^ 19 and 32768 or 4096
  if ring < wanted then
    ring = wanted
    note('journal', digits(ring))
  end
  for first = 1, #journal, 32 do
    version = version + 1
    note(string.format('change:%d', version % ring),
      cmsgpack.pack(version, unpack(journal, first, math.min(first + 31, #journal))))
  end
  return version
end

-- An idempotency key is a writer, the number of its round trip, its time, and a number within the
-- round. Each writer's last round of replies is kept, so a script sent again gets its first reply.
local function write()
  local writer, round, now, part, suffix = struct.unpack('<c20ddI4s', ARGV[4])
  local head_field, reply_field = 'writer:' .. writer, 'reply:' .. writer .. suffix
  local options, _, inferred, held, version, ring, head, receipt =
    unpack(open('journal', head_field, reply_field))
  local last, _, parts = 0, 0, 0
  if head then last, _, parts = struct.unpack('<ddI4', head) end
  if round < last then return {err = 'ZSETLATE its writer has moved on'} end
  if round == last and receipt then
    local its_round, reply = cmsgpack.unpack(receipt)
    if its_round == round then return reply end
  end
  if inferred ~= ARGV[3] and ARGV[3] ~= '' and not includes(inferred, ARGV[3]) then
    if cjson.decode(options).shards > 1 or not includes(ARGV[3], inferred) then
      return {err = 'ZSETUNTYPED has not been told the types of this handle'}
    end
    note('facts', ARGV[3])
  end
  permit('HSET', META)
  journal, held_sizes = ORDER and size[ORDER] > JOURNAL_FROM and {}, held

  local reply = ops[ARGV[1]](unpack(ARGV, 5))
  if not head then
    forget_idle_writers(now)
  elseif round > last and parts > 1 then
    parts = tidy('reply:' .. writer .. ':', 2, parts + 1) - 1
  end
  if ring and ring ~= '0' and ORDER and not journal and size[ORDER] < JOURNAL_FROM / 2 then
    note('journal', digits(tidy('change:', 0, tonumber(ring))))
  end
  if changed then
    version = digits(record_changes(tonumber(version), tonumber(ring) or 0))
    note('sizes', is_repairing and 'repairing ' .. sizes() or sizes())
  end
  for first = 4001, #notes, 4000 do
    call('HSET', META, unpack(notes, first, math.min(first + 3999, #notes)))
  end
  call('HSET', META, head_field, struct.pack('<ddI4', round, now, math.max(parts, part)),
    reply_field, cmsgpack.pack(round, reply), 'version', version,
    unpack(notes, 1, math.min(4000, #notes)))
  return reply
end

