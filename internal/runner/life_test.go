package runner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/internal/pg/pgtest"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
)

const shortChain = filledTable + "@ backup full\n" + touchRows + "@ backup incremental\n"

func requireStates(t *testing.T, result runner.Result, states ...results.State) {
	t.Helper()
	requirePass(t, result)
	for _, state := range states {
		if result.Totals.Reach.States[state] == 0 {
			t.Errorf("%s is not among the states %v", state, result.Totals.Reach.States)
		}
	}
}

func TestOptionsAreJudged(t *testing.T) {
	t.Parallel()
	text := filledTable + `SELECT pg_replication_origin_create('o'); SELECT pg_replication_origin_advance('o', '0/1');
@ backup full compress=server-gzip level=1 wal=stream slot waldir encode-names manifest=sha256` + "\n" + touchRows + `
@ backup incremental manifest=absent combined-manifest=absent no-verify
@ backup incremental recovery-conf manifest=sha256 combined-manifest=sha256`
	result := resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{})
	requireStates(t, result, "option/like-checksums", "option/no-manifest", "option/server-compression", "option/replication-origin", "option/replication-slot")
	if result.Totals.Excuses[string(verdict.RecoveryConfWritten)] == 0 {
		t.Errorf("the excuses are %v", result.Totals.Excuses)
	}
}

func TestIgnoredOptionsAreFindings(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, pgtest.Wrap(t, "18.6", "pg_basebackup", `for word; do
    shift
    case $word in --write-recovery-conf|--manifest-force-encode|--no-manifest) ;; *) set -- "$@" "$word" ;; esac
done
exec "$REAL" "$@"`))
	for option, want := range map[string]string{
		"recovery-conf":                 "backup/recovery-conf/missing-file",
		"encode-names":                  "backup/manifest/name-not-encoded",
		"manifest=absent @ backup full": "backup/file/extra-file",
	} {
		result := resultOf(t, rn, slimCase(t, "@ backup full "+option), runner.Options{})
		if !strings.Contains(describeResult(result), want) {
			t.Errorf("%s: want %s; got %s", option, want, describeResult(result))
		}
	}
}

func everyDamage() (text string) {
	for _, kind := range model.DamageKinds() {
		text += "@ damage " + string(kind) + "\n"
	}
	return text
}

func TestDamageIsRefusedAndUndone(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"17.10", "18.6"} {
		result := resultOf(t, runnerOn(t, version), slimCase(t, "@ tablespace away\n"+shortChain+"CREATE TABLE u TABLESPACE away AS TABLE t;@ backup incremental encode-names\n"+everyDamage()+touchRows+"@ backup incremental"), runner.Options{})
		requireStates(t, result, "damage/bad-checksum", "damage/missing-input", "damage/foreign-input", "retention/summary-cut-short")
		if got := result.Totals.ExpectedRefusals; got != len(model.DamageKinds()) {
			t.Errorf("%s: %d refusals", version, got)
		}
	}
}

func TestAcceptedDamageIsAFinding(t *testing.T) {
	t.Parallel()
	rn := runnerOn(t, pgtest.Wrap(t, "18.6", "pg_basebackup", `exec "$REAL" --no-verify-checksums "$@"`))
	requireFindings(t, resultOf(t, rn, slimCase(t, shortChain+"@ damage page"), runner.Options{}), "acceptance/pg_basebackup/damaged-page")
}

func TestChainOutlivesItsWALAndSummaries(t *testing.T) {
	t.Parallel()
	const backup = touchRows + "@ backup incremental wal=fetch\n"
	text := "@ archive command @ set wal_keep_size=0\n" + filledTable + "@ backup full wal=fetch\n" + backup + backup + backup +
		"@ age-summaries @ backup full wal=fetch\n" + backup + touchRows + "@ restore\n" + backup
	requireStates(t, resultOf(t, runnerOn(t, "18.6"), slimCase(t, text), runner.Options{}),
		"retention/archive-command", "retention/wal-recycled", "retention/summary-expired")
}

func TestUpgradeInTheMiddleOfAChain(t *testing.T) {
	t.Parallel()
	pgtest.Env(t, "18.6") // installs it
	const isUpgraded = "SELECT 1 / (current_setting('server_version_num') = '180006')::int;"
	c := slimCase(t, shortChain+"@ upgrade 18.6\n"+isUpgraded+touchRows+"@ backup incremental")
	result := resultOf(t, runnerOn(t, "18.4"), c, runner.Options{})
	requirePass(t, result)
	if !slices.Equal(result.UpgradedTo, []model.Version{{Major: 18, Minor: 6}}) {
		t.Errorf("upgraded to %v", result.UpgradedTo)
	}
	if result := resultOf(t, runnerOn(t, "17.10"), c, runner.Options{}); result.Verdict != model.Invalid {
		t.Errorf("a major upgrade gives %s", describeResult(result))
	}
}

func TestStandbyIgnoresASlotThatItsBackupNames(t *testing.T) {
	t.Parallel()
	c := slimCase(t, filledTable+"@ backup full wal=stream recovery-conf slot\n"+touchRows+"@ restore @ backup full @ standby start\n"+touchRows)
	requirePass(t, resultOf(t, runnerOn(t, "18.6"), c, runner.Options{}))
}

func TestDiagnosisOutlivesTheSummariesThatItReads(t *testing.T) {
	t.Parallel()
	const backup = "@ backup incremental wal=fetch\n"
	text := `@ summaries newest-first @ archive command @ set wal_keep_size=0
CREATE TABLE t AS SELECT generate_series(1, 9000) id; @ backup full wal=fetch
DELETE FROM t WHERE id > 4520; VACUUM t; CHECKPOINT; INSERT INTO t SELECT generate_series(1, 1000);` + backup + backup + backup +
		"DELETE FROM t WHERE ctid = '(21,1)';" + "@ age-summaries" + backup
	c := slimCase(t, text)
	requireFindings(t, resultOf(t, runnerOn(t, "18.6"), c, runner.Options{}), "incremental/main/dropped-by-earlier-limit")
}
