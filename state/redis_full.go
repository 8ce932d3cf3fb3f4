package state

import (
	"fmt"

	"github.com/redis/go-redis/v9"
)

// fullScript runs commands if the head is still ARGV[3], where ARGV[2] says whether there was one.
// Each command follows as its length and then its words. A full Redis refuses every transaction,
// but lets a script finish whose first write takes no memory. That write names no field that can exist.
const fullScript = `
if redis.call('hget', KEYS[1], ARGV[1]) ~= (ARGV[2] == '1' and ARGV[3]) then return 0 end
redis.call('hdel', KEYS[1], '` + escape + `')
local at = 4
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end
return 1`

// execWhileFull applies the commands of a transaction that Redis had no memory for, in one step.
func (t transaction) execWhileFull(tx *redis.Tx, head []byte, commands []redis.Cmder) error {
	args := []any{headField, head != nil, head}
	for _, command := range commands {
		args = append(append(args, len(command.Args())), command.Args()...)
	}
	applied, err := tx.Eval(t.ctx, fullScript, []string{t.keys.state, t.keys.index, t.keys.views}, args...).Bool()
	switch {
	case err != nil:
		return fmt.Errorf("the Redis server is full, and did not run the script that frees it (raise maxmemory, or allow EVAL): %w", err)
	case !applied:
		return redis.TxFailedErr
	}
	return nil
}
