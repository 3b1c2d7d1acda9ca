"""The methods of `redis.Redis` that the Store does not have. Each says so when it is called.

They are listed because a `__getattr__` would slow every other attribute of a Store.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from zset.store.errors import unsupported

_NAMES = """
acl_cat acl_deluser acl_dryrun acl_genpass acl_getuser acl_help acl_list acl_load acl_log
acl_log_reset acl_save acl_setuser acl_users acl_whoami arcount ardel ardelrange arget argetrange
argrep arinfo arinsert arlastitems arlen armget armset arnext arop arring arscan arseek arset
backup_abort backup_cleanup backup_list backup_seal backup_start backup_status bf bgrewriteaof
bgsave bitcount bitfield bitfield_ro bitop bitpos bitrangeintarray bless_clear bless_get bless_scan
bless_scan_iter bless_set blmovem bzmove cf client_getredir client_kill client_kill_filter
client_list_iter client_no_evict client_no_touch client_pause client_reply client_tracking
client_tracking_off client_tracking_on client_trackinginfo client_unblock client_unpause cluster cms
command command_count command_docs command_getkeys command_getkeysandflags command_info command_list
config_get config_resetstat config_rewrite config_set debug_object debug_segfault digest
digest_local dump failover fcall fcall_ro function_delete function_dump function_flush function_kill
function_list function_load function_restore function_stats getbit hello himport_discard
himport_discard_all himport_prepare himport_set hotkeys_get hotkeys_reset hotkeys_start hotkeys_stop
keyspace_notifications lastsave latency_doctor latency_graph latency_histogram latency_history
latency_latest latency_reset lmovem lolwut memory_doctor memory_help memory_malloc_stats
memory_purge memory_stats migrate module_list module_load module_loadex module_unload monitor object
pfadd pfcount pfmerge psync readonly readwrite replicaof restore role saddex script_debug
script_kill sdiffcard sentinel sentinel_ckquorum sentinel_failover sentinel_flushconfig
sentinel_get_master_addr_by_name sentinel_master sentinel_masters sentinel_monitor sentinel_remove
sentinel_reset sentinel_sentinels sentinel_set sentinel_slaves setbit sexpire sexpireat sexpiretime
shutdown slaveof slowlog_get slowlog_len slowlog_reset spersist spexpire spexpireat spexpiretime
spttl stralgo sttl sunioncard sync tdigest topk vset wait waitaof xack xackdel xadd xautoclaim
xcfgset xclaim xdel xdelex xgroup_create xgroup_createconsumer xgroup_delconsumer xgroup_destroy
xgroup_setid xinfo_consumers xinfo_groups xinfo_stream xnack xpending xpending_range xreadgroup
xtrim zmove zmovemember
"""
_CLIENT_NAMES = """
auth blmove blmpop blpop brpop brpoplpush bzmpop bzpopmax bzpopmin client_getname client_id
client_info client_list client_setinfo client_setname eval eval_ro evalsha evalsha_ro ft info lock
memory_usage move publish pubsub pubsub_channels pubsub_numpat pubsub_numsub pubsub_shardchannels
pubsub_shardnumsub quit register_script script_exists script_flush script_load select sort sort_ro
spublish swapdb xlen xrange xread xrevrange
"""
_JSON_NAMES = "debug resp set_file set_path"  # A client has these too.
_SERIES_NAMES = "nrange nrevrange querylabels read"


class MissingCommands:
    pass


class MissingJSONCommands:
    pass


class MissingSeriesCommands:
    pass


def _refusal(name: str, through_client: bool) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        """Not supported: raises `UnsupportedCommandError`."""
        raise unsupported(f"{name}()", through_client)

    return refuse


for _owner, _prefix, _names, _through_client in (
    (MissingCommands, "", _NAMES, False),
    (MissingCommands, "", _CLIENT_NAMES, True),
    (MissingJSONCommands, "json().", _JSON_NAMES, True),
    (MissingSeriesCommands, "ts().", _SERIES_NAMES, False),
    (MissingSeriesCommands, "ts().", "info", True),
):
    for _name in _names.split():
        setattr(_owner, _name, _refusal(_prefix + _name, _through_client))
