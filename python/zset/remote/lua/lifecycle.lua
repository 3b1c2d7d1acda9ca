-- Creating and dropping a shard. Each step may be repeated, by any client, to the same effect.

local call, META = redis.call, KEYS[1]
local op, identity = ARGV[1], ARGV[2]

if op == 'open' then
  if call('EXISTS', META) == 0 then
    if call('EXISTS', unpack(KEYS)) > 0 then return redis.error_reply('ZSETLOST its meta key') end
    call('HSET', META, 'identity', identity, 'sizes', '0 0 0', 'version', '0', unpack(ARGV, 3))
  end
  return call('HMGET', META, 'identity', 'layout', 'options', 'state')
end

local held = call('HMGET', META, 'identity', 'state')
if op == 'drop' and (held[1] == identity or not held[1]) then
  call('UNLINK', unpack(KEYS))
elseif op == 'doom' and held[1] == identity then
  call('HDEL', META, 'state') -- A server that is full lets a script go on once it has deleted.
  call('HSET', META, 'state', 'dropping')
elseif op == 'finish' and held[1] == identity and held[2] == 'creating' then
  call('HSET', META, 'state', 'ready')
end
return 0
