-- One key's hits, in a hash that expires with the last of them.
--
-- Hits are numbered. Field n holds when hit n lapses, the running total of costs before and after
-- it, and its token; a token's own field holds the reply that it got, for a call that is repeated.
-- Totals wrap round at 2^52, so that Lua's numbers hold their sums.

local call, LOG = redis.call, KEYS[1]
local op, token, numbers, clock = unpack(ARGV)
local limit, window, cost = struct.unpack('<ddd', numbers)
local WRAP, TRIMMED_A_CALL, RECEIPT_SECONDS = 2 ^ 52, 32, '3600'

local now, latest
if clock == '' then
  local time = call('TIME')
  now = time[1] + time[2] / 1e6
  latest = now
else
  now, latest = struct.unpack('<dd', clock)
end

local span, receipt = unpack(call('HMGET', LOG, 'span', token))
if receipt then return receipt end
local oldest, stop, seen = 0, 0, latest
if span then oldest, stop, seen = struct.unpack('<ddd', span) end
latest = math.max(latest, seen)

local function field(number)
  return string.format('%d', number)
end

local function hit_at(number)
  local record = call('HGET', LOG, field(number))
  local ends, before, after, at = struct.unpack('<ddd', record)
  return {ends = ends, before = before, after = after, token = record:sub(at)}
end

-- The first hit from `low` on that passes a test, as all later ones do; or `stop`.
local function first_that(low, passes)
  local high, reach = stop, 1
  while low < high do
    local middle = math.min(low + reach - 1, math.floor((low + high) / 2))
    if passes(hit_at(middle)) then high = middle else low = middle + 1 end
    reach = 2 * reach
  end
  return low
end

local first = first_that(oldest, function(hit) return hit.ends > latest end)

if op == 'list' then
  local hits = {}
  for number = first, math.min(stop, first + cost) - 1 do
    local hit = hit_at(number)
    hits[#hits + 1] = struct.pack('<dd', hit.ends, (hit.after - hit.before) % WRAP)
  end
  return {struct.pack('<d', latest), table.concat(hits)}
elseif op == 'reset' then
  if call('EXISTS', KEYS[2]) == 1 then return 1 end
  call('UNLINK', LOG)
  if first == stop then return 0 end
  call('SET', KEYS[2], '', 'EX', RECEIPT_SECONDS)
  return 1
end

local total = stop > 0 and hit_at(stop - 1).after or 0
local lapsed = first < stop and hit_at(first).before or total
local remaining = limit - (total - lapsed) % WRAP

-- A reply is what remains, the time now, and the time at which the hit would fit.
if cost > remaining then
  local freeing = first_that(first, function(hit)
    return (hit.after - lapsed) % WRAP >= cost - remaining
  end)
  return struct.pack('<ddd', remaining, now, hit_at(freeing).ends)
elseif op == 'peek' then
  return struct.pack('<ddd', remaining, now, now)
end

local ends, reply = latest + window, struct.pack('<ddd', remaining - cost, now, now)
if ends == latest then ends = latest + math.abs(latest) / WRAP end -- Too short for float64 to add.
local kept = math.min(first, oldest + TRIMMED_A_CALL)
call('HSET', LOG, 'span', struct.pack('<ddd', kept, stop + 1, latest), token, reply,
  field(stop), struct.pack('<ddd', ends, total, (total + cost) % WRAP) .. token)
for number = oldest, kept - 1 do call('HDEL', LOG, field(number), hit_at(number).token) end
call('PEXPIRE', LOG, field(math.min(math.ceil((ends - now) * 1000) + 1, WRAP)))
return reply
