-- Creating, restoring and dropping a shard's META. Each step may be repeated, by any client, to the
-- same effect. It returns META's fields, and whether the other keys that it is given hold anything.

local META, op, identity = KEYS[1], ARGV[1], ARGV[2]

local function look()
  local held = call('HMGET', META, 'identity', 'layout', 'options', 'state', 'facts')
  held[6] = KEYS[2] and call('EXISTS', unpack(KEYS, 2)) or 0
  return held
end

local held = look()
local is_ours = held[1] == identity
if op == 'create' and not held[1] and held[6] > 0 then
  return {err = 'ZSETGONE has lost its meta key'}
elseif (op == 'create' or op == 'restore') and not held[1] then
  call('HSET', META, 'identity', identity, 'sizes', held[6] > 0 and 'unknown' or '0 0 0',
    unpack(ARGV, 3))
elseif op == 'restore' or (op == 'finish' and is_ours and held[4] == 'creating') then
  call('HSET', META, 'identity', identity, 'state', 'ready')
elseif op == 'amend' and held[1] then
  call('HSET', META, unpack(ARGV, 3))
elseif op == 'doom' and is_ours then
  permit('HSET', META)
  permit('UNLINK', META)
  call('HDEL', META, 'state') -- A server that is full lets a script go on once it has deleted.
  call('HSET', META, 'state', 'dropping')
elseif op == 'drop' and (is_ours or not held[1]) then
  call('UNLINK', unpack(KEYS))
else
  return held
end
return op ~= 'drop' and look()
