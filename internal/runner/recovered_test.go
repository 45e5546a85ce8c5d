//go:build linux

package runner_test

import (
	"fmt"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/internal/runner"
)

// alterBackup changes a byte of the first row of table t in a backup. The check of
// the combined output notices that too, since it remembers each file as it was taken.
func alterBackup(name string) string {
	return fmt.Sprintf(`COPY (SELECT pg_relation_filepath('t')) TO PROGRAM 'f=$(cat); printf z | dd of=../%s/$f bs=1 seek=8180 conv=notrunc';`+"\n", name)
}

func TestEarlierConcurrentBackupIsCompared(t *testing.T) {
	t.Parallel()
	text := "@ checksums off\n" + filledTable + "@ backup full name=held hold=first manifest=none\nINSERT INTO t VALUES (0);\n@ release\n" +
		alterBackup("held") + "@ backup full\n"
	f := requireFindings(t, resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{}),
		"recovery/main:heap/differs-after-heap-insert", "combine/main/altered-file")[0]
	if f.Backup != "held" || f.Damage.Relation != "t" {
		t.Errorf("blames backup %q and relation %q", f.Backup, f.Damage.Relation)
	}
}

// The altered row is dead by the target, so only its block can tell.
func TestRestoreIsComparedWithItsFullBackup(t *testing.T) {
	t.Parallel()
	text := "@ checksums off @ set full_page_writes=off\n" + filledTable + "@ backup full manifest=none\nDELETE FROM t WHERE id = 1;\n" +
		"@ backup incremental manifest=none\n" + alterBackup("b1") + "@ target lsn\nDELETE FROM t;\n@ restore\n"
	requireFindings(t, resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{}),
		"recovery/main:heap/differs-after-heap-delete", "combine/main/altered-file")
}

func TestPageThatKillsReplayIsBlamedThoughItIsDroppedLater(t *testing.T) {
	t.Parallel()
	const rows = "INSERT INTO t SELECT generate_series(1, 5000);"
	c := slimCase(t, "@ set full_page_writes=off @ summaries newest-first\nCREATE TABLE t (id int);"+rows+rows+"VACUUM (FREEZE) t;@ backup full\n"+
		"INSERT INTO t SELECT generate_series(1, 2000); DELETE FROM t WHERE ctid >= '(46,0)'; VACUUM (INDEX_CLEANUP on) t; CHECKPOINT; INSERT INTO t SELECT generate_series(1, 500);@ backup incremental hold=last @ release\n"+
		"DELETE FROM t WHERE ctid = '(46,1)'; DROP TABLE t;")
	requireFindings(t, resultOf(t, runnerOn(t, "18.6"), c, runner.Options{}), "incremental/main/dropped-by-earlier-limit")
}
