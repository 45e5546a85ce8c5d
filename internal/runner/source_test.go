//go:build linux

package runner_test

import (
	"strings"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// onFile is a step that runs shell code on the file of a relation, as $F.
func onFile(relation, code string) string {
	return "COPY (SELECT pg_relation_filepath('" + relation + "')) TO PROGRAM 'F=$(cat); " + code + "';\n"
}

const rolledBackMove = `CREATE TABLESPACE away LOCATION ''; CREATE TABLE t (id int PRIMARY KEY);
@ backup full
BEGIN; ALTER TABLE t SET TABLESPACE away; INSERT INTO t VALUES (1);`

func TestCorruptSourceIsAFinding(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	emptiedIndex := filledTable + "@ backup full @ restart\n" + onFile("t_pkey", `dd if=/dev/null of=$F bs=8192 seek=1 2>/dev/null`) + "INSERT INTO t VALUES (0);"
	for name, test := range map[string]struct{ text, want string }{
		"a statement fails":                 {emptiedIndex, "source/index-only/btree-could-not-read-blocks-in-file-read-only-of-bytes"},
		"a statement fails, errors ignored": {"@ errors ignore\n" + emptiedIndex, "source/index-only/btree-could-not-read-blocks-in-file-read-only-of-bytes"},
		"only the checks fail":              {rolledBackMove + "ROLLBACK; INSERT INTO t VALUES (2);@ backup incremental", "source/index/entries-for-rolled-back-heap-file"},
		"the table is unlogged":             {strings.Replace(rolledBackMove, "TABLE t (", "UNLOGGED TABLE t (", 1) + "ROLLBACK; INSERT INTO t VALUES (2);@ crash", "source/index/entries-for-rolled-back-heap-file"},
		"they fail after a crash":           {rolledBackMove + "CHECKPOINT;@ crash\nINSERT INTO t VALUES (2);@ backup incremental", "source/index/entries-for-rolled-back-heap-file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requireFindings(t, resultOf(t, rn, slimCase(t, test.text), runner.Options{}), test.want)
		})
	}
}

func TestPlainErrorsAreNotCorruption(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	for _, statement := range []string{
		`DO $$ BEGIN RAISE 'could not read block 1 in file "base/5/1"' USING ERRCODE = 'XX001'; END $$;`,
		`DO $$ BEGIN RAISE 'out of memory' USING ERRCODE = '53200'; END $$;`,
		`SELECT pg_read_file('base/5/99999');`,
		`SELECT pg_describe_object(1, 1, 1);`,
	} {
		result := resultOf(t, rn, slimCase(t, "@ backup full @ crash\n"+statement), runner.Options{})
		if result.Verdict != model.Invalid || result.Totals.Excuses[string(verdict.FailedStatement)] != 1 {
			t.Errorf("%s: want an invalid case; got %s", statement, describeResult(result))
		}
	}
}

func TestIndexOnALyingFunctionIsTheCasesOwnDoing(t *testing.T) {
	t.Parallel()
	const text = `CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';` + plainTable + `CREATE INDEX ON t (f(id));
CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN -$1; END';@ backup full @ crash`
	result := resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{Thorough: true})
	requirePass(t, result)
	if result.Totals.Excuses[string(verdict.UserCodeInIndex)] == 0 {
		t.Errorf("the excuses are %v", result.Totals.Excuses)
	}
}

func TestUnloggedPagesOfANewFileAreBlamedOnWAL(t *testing.T) {
	t.Parallel()
	text := plainTable + nameVictim + "@ backup full\nCREATE TABLE n (id int);" + onFile("n", "cat $(cat ../victim) >$F")
	requireFindings(t, resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{}), "wal/main:heap/not-logged")
}

func TestKnownCrashNeedsItsCause(t *testing.T) {
	t.Parallel()
	const generic = "crash/postgres/startup-process-pid-was-terminated-by-signal-segmentation-fault"
	entries, err := corpus.Load("../../corpus/cases/brin-redo-of-dropped-index.sql")
	if err != nil {
		t.Fatal(err)
	}
	brin := entries[0].Case
	rn := faultWrapped(t, "postgres")
	t.Run("with the log turned off", func(t *testing.T) {
		c := brin.Clone()
		c.Cluster.Settings = append(c.Cluster.Settings, model.Setting{Name: "log_min_messages", Value: "fatal"})
		f := requireFindings(t, resultOf(t, rn, c, runner.Options{}), brin.Signatures[0].String())[0]
		if len(f.Wider) != 1 || f.Wider[0].String() != generic {
			t.Errorf("its wider signatures are %v", f.Wider)
		}
	})
	t.Run("another fault beside a BRIN index", func(t *testing.T) {
		text := "@ set full_page_writes=off\n" + plainTable + "CREATE INDEX ON t USING brin (id);@ backup full\nINSERT INTO t VALUES (0);" +
			harm("standby", `set -- "$@" -c 'restore_command=kill -SEGV $PPID; exit 1'`) + "@ standby start"
		requireFindings(t, resultOf(t, rn, slimCase(t, text), runner.Options{}), generic)
	})
}

func TestSummarizerErrorCountsThoughNothingWaits(t *testing.T) {
	t.Parallel()
	// It cannot rename its file into place over a folder.
	const text = `@ backup full
COPY (SELECT) TO PROGRAM 'cat >/dev/null; until mkdir pg_wal/summaries/temp.summary; do :; done'; CHECKPOINT;
DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'WalSummarizerError')
	LOOP PERFORM pg_sleep(0.01), pg_stat_clear_snapshot(); END LOOP; END $$;`
	result := resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{})
	if len(result.Findings) != 1 || !strings.HasPrefix(result.Findings[0].Signature.String(), "hang/walsummarizer/could-not-create-file") {
		t.Errorf("want the summarizer's error; got %s", describeResult(result))
	}
}

func TestShortageWithoutProofIsAFinding(t *testing.T) {
	t.Parallel()
	rn := faultWrapped(t, "pg_combinebackup")
	faultWant(t, faultRun(t, rn, faultPlan("echo 'out of memory' >&2; exit 1")), model.Fail, "refusal/pg_combinebackup/out-of-memory")
}

func TestCasesSettingsStayOutOfTheVerdict(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, "18.6")
	const chain = filledTable + "@ backup full @ standby start\n" + touchRows + "@ backup incremental from=standby"
	requirePass(t, resultOf(t, rn, slimCase(t, "@ set default_transaction_isolation=serializable\n"+chain), runner.Options{Thorough: true}))
	for _, text := range []string{
		"@ set shared_bufers=1GB\n@ backup full",
		"@ set shared_preload_libraries=absent\n@ backup full",
		"@ backup full\nALTER SYSTEM SET wal_level = minimal;@ restart",
		"@ set max_wal_senders=0\n@ backup full",
	} {
		result := resultOf(t, rn, slimCase(t, text), runner.Options{})
		if result.Verdict != model.Invalid || result.Totals.Excuses[string(verdict.BadSetting)] != 1 {
			t.Errorf("%s: want a bad setting; got %s", text, describeResult(result))
		}
	}
}

func TestHoldThatEndedEarlyNeedsNoRefusal(t *testing.T) {
	t.Parallel()
	const text = "@ cluster slim-template0\nCREATE DATABASE d TEMPLATE template0;" + plainTable +
		"@ backup full @ standby start @ backup full from=standby hold=last\nDROP DATABASE d;@ standby pause\nSELECT pg_sleep(0.5);@ promote @ release"
	result := resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{})
	requirePass(t, result)
	// On a slow machine the backup may still be running, and is then refused.
	if got := result.Totals.Excuses; got[string(verdict.HoldEndedEarly)]+got[string(verdict.ExpectedRefusal)] != 1 {
		t.Errorf("the excuses are %v", got)
	}
}

func TestStaleIndexCacheIsExplainedWithoutTheServersWAL(t *testing.T) {
	t.Parallel()
	const fill = "INSERT INTO t SELECT generate_series(1, 200);"
	removeWAL := "@ restart summarize_wal=off wal_keep_size=0\n" + strings.Repeat("CREATE TEMP TABLE x (); DROP TABLE x; SELECT pg_switch_wal(); CHECKPOINT;", 3)
	for _, start := range []string{"BEGIN; CREATE UNLOGGED", "BEGIN; CREATE TEMP", removeWAL + "BEGIN; CREATE"} {
		text := "@ backup full\n" + start + " TABLE t (id int); CREATE INDEX ON t USING spgist (rpad(id::text, 150));" + fill + "TRUNCATE t;" + fill
		result := resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{})
		requireFindings(t, result, "source/statement/spgist-reads-page-from-before-truncation")
	}
}

func TestInternalErrorIsExcusedOnlyByChecksThatFinish(t *testing.T) {
	t.Parallel()
	// The lost catalog row stops the checks as they list the indexes.
	c := slimCase(t, filledTable+"@ backup full\nDELETE FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum = 1;@ restart\nINSERT INTO t VALUES (0);")
	result := resultOf(t, runnerOn(t, "18.6"), c, runner.Options{})
	if len(result.Findings) != 1 || result.Findings[0].Signature.Stage != model.StageSource {
		t.Errorf("want a finding about the source; got %s", describeResult(result))
	}
}

func TestDuplicateKeyIsInvalidOnlyOnASoundServer(t *testing.T) {
	t.Parallel()
	const table = "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLESPACE s LOCATION ''; INSERT INTO t VALUES (0); @ backup full\n"
	rn := runnerOn(t, "18.6")
	if result := resultOf(t, rn, slimCase(t, table+"INSERT INTO t VALUES (0);"), runner.Options{}); result.Verdict != model.Invalid {
		t.Error(describeResult(result))
	}
	const otherRow = "INSERT INTO t VALUES (5); BEGIN; ALTER TABLE t SET TABLESPACE s; UPDATE t SET id = 1 WHERE id = 5; ROLLBACK; UPDATE t SET id = 0 WHERE id = 5;"
	if result := resultOf(t, rn, slimCase(t, table+otherRow), runner.Options{}); result.Verdict != model.Invalid {
		t.Errorf("a true duplicate after such a transaction gives %s", describeResult(result))
	}
	const ownRow = "BEGIN; ALTER TABLE t SET TABLESPACE s; UPDATE t SET id = 1; ROLLBACK; UPDATE t SET id = 1;"
	requireFindings(t, resultOf(t, rn, slimCase(t, table+ownRow), runner.Options{}), "source/index/entries-for-rolled-back-heap-file")
	const staleEntry = "BEGIN; ALTER TABLE t SET TABLESPACE s; INSERT INTO t VALUES (1); ROLLBACK; INSERT INTO t VALUES (2); INSERT INTO t VALUES (1);"
	requireFindings(t, resultOf(t, rn, slimCase(t, table+staleEntry), runner.Options{}), "source/index/entries-for-rolled-back-heap-file")
}

func TestStaleFileOfAnUnloggedMapIsNoFinding(t *testing.T) {
	t.Parallel()
	c := slimCase(t, `@ tablespace s
		CREATE UNLOGGED TABLE u (v char(900)) TABLESPACE s; INSERT INTO u SELECT generate_series(1, 152); VACUUM u;
		ALTER TABLE u SET TABLESPACE pg_default; @ backup full
		DELETE FROM u WHERE ctid >= '(10,0)'; VACUUM u; @ crash`)
	requirePass(t, resultOf(t, runnerOn(t, "18.6"), c, runner.Options{}))
}

func TestStaleEntriesKeepTheirCauseInAnIndexThatHasMoved(t *testing.T) {
	t.Parallel()
	c := slimCase(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLESPACE s LOCATION ''; @ backup full
		BEGIN; ALTER TABLE t SET TABLESPACE s; INSERT INTO t SELECT generate_series(1, 500); ROLLBACK;
		ALTER INDEX t_pkey SET TABLESPACE s;`)
	requireFindings(t, resultOf(t, runnerOn(t, "18.6"), c, runner.Options{}), "source/index/entries-for-rolled-back-heap-file")
}
