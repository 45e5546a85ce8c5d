//go:build linux

package runner_test

import (
	"fmt"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// harm is a step after which each start of a server with a role first runs some
// shell code. $2 is the data directory, and $T the path of table t within it.
func harm(role, code string) string {
	return nameVictim + faultPlan(fmt.Sprintf(`T=$(cat victim); case $2 in */%s.*) %s ;; esac`, role, code)) + "\n"
}

const (
	plainTable = "CREATE TABLE t AS SELECT generate_series(1, 500) AS id; VACUUM (FREEZE) t;\n"
	loseRows   = `dd if=/dev/zero of="$2/$T" bs=8192 count=1 conv=notrunc 2>/dev/null`
)

func TestRecoveredServerIsJudgedByWhatClientsWereTold(t *testing.T) {
	t.Parallel()
	rn := faultWrapped(t, "postgres")
	const prepared = "BEGIN; INSERT INTO t VALUES (0); PREPARE TRANSACTION 'p';"
	for name, test := range map[string]struct{ text, want string }{
		"rows, in a crash":   {harm("primary", loseRows) + "@ backup full @ crash", "recovery/contents/mismatch"},
		"prepared, in crash": {prepared + harm("primary", `rm -f "$2"/pg_twophase/*`) + "@ backup full @ crash", "recovery/contents/mismatch"},
		"a sequence, in a crash": {
			`CREATE SEQUENCE q; CHECKPOINT; COPY (SELECT pg_relation_filepath('q')) TO PROGRAM 'cat >../q; cp $(cat ../q) ../old'; SELECT nextval('q');` +
				harm("primary", `cat old >"$2/$(cat q)"`) + "@ backup full @ crash",
			"recovery/contents/sequence-behind-after-sequence-log",
		},
		"rows, in a promotion":                    {harm("standby", loseRows) + "@ backup full @ standby start @ promote", "recovery/main:heap/older-than-heap2-visible"},
		"rows, in a promotion at a target":        {harm("standby", loseRows) + "@ backup full @ standby start @ target lsn\nDROP TABLE t;@ promote", "recovery/contents/mismatch"},
		"rows, on a standby to the end":           {harm("standby", loseRows) + "@ backup full @ standby start", "recovery/main:heap/older-than-heap2-visible"},
		"rows, on a standby that a restore stops": {harm("standby", loseRows) + "@ backup full @ standby start @ restore", "recovery/main:heap/older-than-heap2-visible"},
		"rows, in a restore to a target":          {harm("restored", loseRows) + "@ backup full @ target name\nDROP TABLE t;@ restore", "recovery/contents/mismatch"},
		"rows, on a standby until they are dropped": {
			harm("standby", loseRows) + "@ backup full @ standby start @ standby compare\nDROP TABLE t;", "recovery/main:heap/older-than-heap2-visible",
		},
		"rows, in one restore of a sound chain": {
			harm("combined", loseRows) + "@ backup full @ backup incremental", "recovery/contents/mismatch",
		},
		"WAL, in a restore": {
			"@ backup full\nINSERT INTO t VALUES (0);" + harm("restored", `set -- "$@" -c recovery_target=immediate`) + "@ restore", "recovery/contents/mismatch",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := resultOf(t, rn, slimCase(t, plainTable+test.text), runner.Options{})
			signature, err := model.ParseSignature(test.want)
			if err != nil || result.Finding(signature) == nil || result.Reason != "" {
				t.Errorf("want %s; got %s", test.want, describeResult(result))
			}
		})
	}
}

func TestLostDatabaseIsAFinding(t *testing.T) {
	t.Parallel()
	c := slimCase(t, "@ cluster slim-template0\nCREATE DATABASE d TEMPLATE template0 OID 800000;"+plainTable+harm("primary", `rm -rf "$2/base/800000"`)+"@ backup full @ crash")
	requireFindings(t, resultOf(t, faultWrapped(t, "postgres"), c, runner.Options{}), "recovery/start/database-does-not-exist")
}

// untouched fails if any WAL has named a page of t since the backup, but for the case's own update.
const untouched = `DO $$ BEGIN ASSERT NOT EXISTS (
	SELECT FROM pg_get_wal_block_info((SELECT lsn FROM mark), pg_current_wal_flush_lsn(), false)
	WHERE relfilenode = pg_relation_filenode('t')); END $$;`

// A scan of t would set hint bits and prune, which a later backup would then send.
func TestReadingTheTruthLeavesNoTrace(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	for _, event := range []string{"@ crash", "@ standby start @ crash", "@ standby start @ promote", "@ restore", "@ target name\nSELECT 1;@ restore"} {
		t.Run(event, func(t *testing.T) {
			t.Parallel()
			text := plainTable + "@ backup full\nDELETE FROM t WHERE id > 100; CHECKPOINT; CREATE TABLE mark AS SELECT pg_current_wal_insert_lsn() AS lsn;" +
				event + "\nCREATE TABLE later ();" + untouched + "@ backup incremental"
			requirePass(t, resultOf(t, rn, slimCase(t, text), runner.Options{}))
		})
	}
}

func TestWhatRecoveryMayRightlyChange(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	const sequence = "CREATE SEQUENCE q;"
	for name, test := range map[string]struct {
		text string
		want verdict.Excuse
	}{
		"values taken without a commit": {sequence + "@ backup full\nBEGIN; SELECT nextval('q');@ crash", verdict.SequenceUnflushed},
		"an asynchronous commit":        {"@ backup full\nSET synchronous_commit = off; DELETE FROM t;@ crash", verdict.AsynchronousCommit},
		"values that replay skipped":    {sequence + "@ backup full @ standby start\nSELECT nextval('q');@ backup full @ promote", verdict.SequenceSkipped},
		"a table locked at the target":  {"@ backup full\nBEGIN; TRUNCATE t;@ target name\nCOMMIT;@ restore", verdict.LockedAtTarget},
		"an index locked at the target": {"CREATE INDEX i ON t (id);@ backup full\nBEGIN; REINDEX INDEX i;@ target name\nCOMMIT;@ restore", verdict.LockedAtTarget},
		"prepared at the target": {
			"@ backup full\nBEGIN; DELETE FROM t WHERE id < 9; CREATE TABLE u (); PREPARE TRANSACTION 'p';@ target lsn\nCOMMIT PREPARED 'p';@ restore", "",
		},
		"a crash before a promoted server's checkpoint": {"@ backup full @ standby start @ promote\nDELETE FROM t;@ crash", ""},
		"an outside tablespace":                         {"ALTER TABLE t SET TABLESPACE away;@ backup full\nDELETE FROM t WHERE id < 9;@ crash @ backup incremental", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := resultOf(t, rn, slimCase(t, "@ tablespace away\n"+plainTable+test.text), runner.Options{Thorough: test.want == ""})
			requirePass(t, result)
			if test.want != "" && result.Totals.Excuses[string(test.want)] == 0 {
				t.Errorf("want the excuse %s; got %v", test.want, result.Totals.Excuses)
			}
		})
	}
}

func TestSequenceGoesBackAfterStartWith(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	const text = "CREATE SEQUENCE q; SELECT nextval('q');@ backup full\nALTER SEQUENCE q START WITH 1; SELECT nextval('q');"
	for _, event := range []string{"", "@ crash @ backup incremental", "@ standby start @ promote @ backup incremental"} {
		requireFindings(t, resultOf(t, rn, slimCase(t, text+event), runner.Options{}), "recovery/contents/sequence-behind-after-sequence-log-of-new-file")
	}
}

func TestDamageThatAnotherRecoveryWouldRepairIsSeen(t *testing.T) {
	t.Parallel()
	c := slimCase(t, "@ backup full\nCREATE UNLOGGED SEQUENCE q;@ restore @ backup incremental")
	requireFindings(t, resultOf(t, runnerOn(t, "18.4"), c, runner.Options{}), "recovery/write/unlogged-bad-magic-number-in-sequence")
}

func TestSequenceThatGoesBackHidesNoOtherLoss(t *testing.T) {
	t.Parallel()
	c := slimCase(t, plainTable+"CREATE SEQUENCE q; SELECT nextval('q'); BEGIN; PREPARE TRANSACTION 'p';"+harm("primary", `rm -f "$2"/pg_twophase/*`)+
		"@ backup full\nALTER SEQUENCE q START WITH 1; SELECT nextval('q');@ crash")
	requireFindings(t, resultOf(t, faultWrapped(t, "postgres"), c, runner.Options{}),
		"recovery/contents/sequence-behind-after-sequence-log-of-new-file", "recovery/contents/mismatch")
}

func TestUnloggedInitForkHasOneSignatureOnAPromotedStandby(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	c := slimCase(t, `CREATE EXTENSION bloom; CREATE UNLOGGED TABLE t (id int); CREATE INDEX i ON t USING bloom (id);@ backup full @ standby start
		REINDEX INDEX i;@ backup incremental @ promote
		INSERT INTO t VALUES (1);`)
	f := requireFindings(t, resultOf(t, rn, c, runner.Options{}), "wal/init:bloom/not-logged")[0]
	if !isKnownOn(t, rn, c)(f.Signature) {
		t.Errorf("no known bug claims %s", f.Signature)
	}
}

func TestAbandonedWALIsNotReadAsEvidence(t *testing.T) {
	t.Parallel()
	text := "CREATE EXTENSION bloom;" + plainTable + "@ backup full @ target lsn\nUPDATE t SET id = 0; CHECKPOINT; UPDATE t SET id = 1;" +
		"@ restore @ backup full @ standby start\nCREATE UNLOGGED TABLE u (id int); CREATE INDEX ON u USING bloom (id);"
	requireFindings(t, resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{}), "wal/init:bloom/not-logged")
}
