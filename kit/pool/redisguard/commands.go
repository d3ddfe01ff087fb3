package redisguard

import (
	"strings"

	"github.com/redis/go-redis/v9"
)

// kind is what we know of a command. Of one that is not listed, we know no key:
// its first argument might be a password.
type kind uint8

const (
	reads  kind = iota + 1 // its first argument, and changes nothing
	writes                 // its first argument
	script
	housekeeping // go-redis's own as it connects, and our checks
)

var kinds = func() map[string]kind {
	kinds := map[string]kind{}
	for k, names := range map[kind]string{
		reads: `get mget getrange getbit bitcount strlen exists ttl pttl type hget hmget hgetall hkeys hvals hlen hexists hscan lrange lindex llen
			smembers sismember smismember scard srandmember sscan sinter sunion sdiff zrange zrevrange zrangebyscore zrevrangebyscore zscore zmscore zrank zrevrank
			zcard zcount zscan geosearch geopos geodist pfcount xrange xrevrange xlen`,
		writes: `set setex psetex setnx setbit setrange mset getset getdel getex append incr incrby incrbyfloat decr decrby del unlink expire pexpire expireat persist
			hset hmset hsetnx hdel hincrby hincrbyfloat lpush rpush lpop rpop blpop brpop lrem ltrim lset sadd srem spop zadd zrem zincrby zpopmin zpopmax
			zremrangebyscore zremrangebyrank geoadd pfadd xadd`,
		script:       `eval evalsha eval_ro evalsha_ro fcall fcall_ro`,
		housekeeping: `hello auth select client readonly ping info unwatch`,
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = k
		}
	}
	return kinds
}()

// keyOf is a command's first key.
func keyOf(cmd redis.Cmder) (key string, has bool) {
	switch args := cmd.Args(); kinds[cmd.Name()] {
	case reads, writes:
		if len(args) > 1 {
			key, has = args[1].(string)
		}
	case script:
		if len(args) > 3 && args[2] != 0 && args[2] != "0" {
			key, has = args[3].(string)
		}
	}
	return key, has
}
