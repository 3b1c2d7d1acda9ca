-- One key's hits, in a hash that expires with the last of them.
--
-- Hits are numbered. Field n holds when hit n lapses, the running total of costs before and after
-- it, and its token; a token's own field holds the reply that it got, for a call that is repeated.
-- Totals wrap round at 2^52, so that Lua's numbers hold their sums.
--
-- A hash that was evicted looks like one that expired. The LEDGER, if given, tells them apart: it
-- is a sorted set of the slot's hashes by expiry, which the volatile-* policies never evict.

local LOG, LEDGER, MARKER = unpack(KEYS)
local op, token, numbers, clock = unpack(ARGV)
local limit, window, cost = struct.unpack('<ddd', numbers)
local WRAP, TRIMMED_A_CALL, MOST_SHIFTED, RECEIPT_SECONDS = 2 ^ 52, 32, 1000, '3600'

local function field(number)
  return string.format('%d', number)
end

local function may_run(command)
  return select(2, pcall(redis.acl_check_cmd, command)) == true
end

local function info(section, name)
  return call('INFO', section):match('\n' .. name .. ':(%S+)')
end

if op == 'needs_ledger' then
  local policy = may_run('INFO') and info('memory', 'maxmemory_policy')
  return (not policy or policy:find('^volatile') and info('memory', 'maxmemory') ~= '0') and 1 or 0
elseif op == 'hit' then
  for _, command in ipairs({'HSET', 'HDEL', 'PEXPIRE'}) do permit(command, LOG) end
  for _, command in ipairs(LEDGER and {'ZADD', 'ZREM'} or {}) do permit(command, LEDGER) end
elseif op ~= 'peek' and op ~= 'list' then
  for _, command in ipairs({'HSET', 'HDEL', 'UNLINK'}) do permit(command, LOG) end
  if LEDGER then permit('ZREM', LEDGER) end
  if MARKER then permit('SETEX', MARKER) end
end

-- The server's time, and how much later it may truly be. Without TIME, a key's expiry tells it.
local function server_time()
  if may_run('TIME') then
    local time = call('TIME')
    return time[1] + time[2] / 1e6, 0
  end
  local expiry, left = call('PEXPIRETIME', LOG), call('PTTL', LOG)
  if expiry < 0 and op == 'hit' then
    permit('UNLINK', LOG)
    local is_new = expiry == -2 and call('HSET', LOG, 'span', '')
    left = math.min(math.ceil(window * 1000) + 1000, WRAP)
    call('PEXPIRE', LOG, field(left))
    expiry = call('PEXPIRETIME', LOG)
    if is_new then call('UNLINK', LOG) end
  end
  return (expiry - left) / 1000, 0.001
end

local real, doubt = 0, 0
if clock == '' or LEDGER then real, doubt = server_time() end
local now, latest = real, real
if clock ~= '' then
  now, latest = struct.unpack('<dd', clock)
  doubt = 0
end

local span, receipt = unpack(call('HMGET', LOG, 'span', token))
if receipt and op == 'hit' then return receipt end
local oldest, stop, seen = 0, 0, latest
if span then oldest, stop, seen = struct.unpack('<ddd', span) end
latest = math.max(latest, seen)

local function hit_at(number)
  local record = call('HGET', LOG, field(number))
  local ends, before, after, at = struct.unpack('<ddd', record)
  return {ends = ends, before = before, after = after, token = record:sub(at)}
end

local function record_of(ends, before, after, its_token)
  return struct.pack('<ddd', ends, before % WRAP, after % WRAP) .. its_token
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

local function forget()
  call('UNLINK', LOG)
  if LEDGER then call('ZREM', LEDGER, LOG) end
end

if op == 'list' then -- Up to `cost` hits from number `limit`, and the next number, if there is one.
  local hits, start = {}, math.max(first, limit)
  for number = start, math.min(stop, start + cost) - 1 do
    local hit = hit_at(number)
    hits[#hits + 1] = struct.pack('<dd', hit.ends, (hit.after - hit.before) % WRAP)
  end
  local after = start + cost < stop and start + cost or nil
  return {struct.pack('<d', latest), table.concat(hits), after}
elseif op == 'clear' then
  return forget()
elseif op == 'reset' then
  if call('EXISTS', MARKER) == 1 then return 1 end
  forget()
  if first == stop then return 0 end
  call('SETEX', MARKER, RECEIPT_SECONDS, '')
  return 1
elseif op == 'undo' then -- Take back the hit with this token, and move the later ones down.
  for number = stop - 1, receipt and math.max(first, stop - MOST_SHIFTED) or stop, -1 do
    if hit_at(number).token == token then
      if first == stop - 1 then return forget() end
      for later = number + 1, stop - 1 do
        local hit = hit_at(later)
        call('HSET', LOG, field(later - 1),
          record_of(hit.ends, hit.before - cost, hit.after - cost, hit.token))
      end
      call('HDEL', LOG, field(stop - 1), token)
      return call('HSET', LOG, 'span', struct.pack('<ddd', oldest, stop - 1, seen))
    end
  end
  return 0
end

local expired = {}
if op == 'hit' and not span then
  if LEDGER then
    if tonumber(call('ZSCORE', LEDGER, LOG) or 0) > real * 1000 then
      return {err = 'ZSETEVICTED had hits that still count, and the server has evicted them'}
    end
    expired = call('ZRANGE', LEDGER, '0', field(real * 1000), 'BYSCORE', 'LIMIT', 0, TRIMMED_A_CALL)
  end
  if may_run('INFO') and info('stats', 'evicted_keys') ~= '0' then
    local policy = info('memory', 'maxmemory_policy')
    if policy:find('^allkeys') or (policy ~= 'noeviction' and not LEDGER) then
      return {err = 'ZSETEVICTED may have had hits, on a server that evicts keys by ' .. policy}
    end
  end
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

local ends, reply = latest + window + doubt, struct.pack('<ddd', remaining - cost, now, now)
if ends == latest then ends = latest + math.abs(latest) / WRAP end -- Too short for float64 to add.
local kept = math.min(first, oldest + TRIMMED_A_CALL)
call('HSET', LOG, 'span', struct.pack('<ddd', kept, stop + 1, latest), token, reply,
  field(stop), record_of(ends, total, total + cost, token))
for number = oldest, kept - 1 do call('HDEL', LOG, field(number), hit_at(number).token) end
local life = math.min(math.ceil((ends - now) * 1000) + 1, WRAP)
call('PEXPIRE', LOG, field(life))
if LEDGER then call('ZADD', LEDGER, field(real * 1000 + life - 1), LOG) end
for _, other in ipairs(expired) do
  if other ~= LOG then call('ZREM', LEDGER, other) end
end
return reply
