package runner_test

import (
	"strings"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/internal/pg/pgtest"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// disturbScript writes to the source after a backup named once or always. Its first four arguments are the socket.
const disturbScript = `"$REAL" "$@" || exit
case "$*" in
*"--pgdata once "*) [ -f disturbed ] && exit 0 ;;
*"--pgdata always "*) ;;
*) exit 0 ;;
esac
: >disturbed
"${REAL%/*}/psql" "$1" "$2" "$3" "$4" -XqU postgres -c "INSERT INTO t SELECT max(id) + 1 FROM t" -c CHECKPOINT`

func TestDisturbedWindow(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, pgtest.Wrap(t, "18.6", "pg_basebackup", disturbScript))
	text := filledTable + "@ backup full\n" + touchRows + "@ backup incremental name="
	t.Run("once forces a retake", func(t *testing.T) {
		t.Parallel()
		result := resultOf(t, rn, slimCase(t, text+"once wal=stream slot"), runner.Options{})
		requirePass(t, result)
		if got := result.Totals; got.Retakes != 1 || got.ChainChecks != 1 {
			t.Errorf("got %d retakes and %d chain checks, want one of each", got.Retakes, got.ChainChecks)
		}
	})
	t.Run("always is inconclusive", func(t *testing.T) {
		t.Parallel()
		result := resultOf(t, rn, slimCase(t, text+"always"), runner.Options{})
		if result.Verdict != model.Inconclusive || !strings.Contains(result.Reason, "Heap/INSERT at ") {
			t.Errorf("want no verdict, and the records at fault; got %s", describeResult(result))
		}
		if got := result.Totals; got.Retakes != 2 || got.ChainChecks != 0 {
			t.Errorf("got %d retakes and %d chain checks, want 2 and 0", got.Retakes, got.ChainChecks)
		}
	})
}
