package export

import (
	"fmt"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

const (
	flushRecord = "SELECT pg_logical_emit_message(false, '', '', true)"
	isPaused    = "SELECT pg_get_wal_replay_pause_state() = 'paused'"
	hasReplayed = "SELECT pg_last_wal_replay_lsn() >= '$lsn'"
	isPrimary   = "SELECT NOT pg_is_in_recovery()"
)

// sql runs one short statement of the test's own.
func (w *writer) sql(server, statement string) {
	sh := "sql -p $" + server + " -c " + shellWord(statement)
	if strings.HasPrefix(statement, "SELECT") {
		sh += " >/dev/null"
	}
	w.print(sh, perlCall("$"+server+"->safe_psql", "'postgres'", perlString(statement)))
}

// waitFor polls a server until a query is true. The query may name a variable of the test.
func (w *writer) waitFor(server, query string) {
	query = `"` + query + `"`
	sh := shellCommand("wait_for $"+server, query)
	pl := perlCall("$"+server+"->poll_query_until", "'postgres'", query)
	pl = strings.TrimSuffix(pl, ";") + "\n  or die 'timed out';"
	if w.checks.starts {
		w.use("failed")
		sh += fmt.Sprintf(" ||\n    failed '%s to go on recovering' %[1]s.log", server)
	}
	w.use("wait_for")
	w.print(sh, pl)
}

func targetName(t *plan.Target) string { return fmt.Sprint("target", t.Step+1) }

func (w *writer) markTarget(a plan.MarkTarget) {
	primary, name := serverName(a.Primary), targetName(a.Target)
	w.stage("Recovery will end here.")
	if a.Target.Kind == model.LSNTarget {
		w.print(
			name+"=$(sql -p $"+primary+" -c 'SELECT pg_current_wal_insert_lsn()')",
			"my $"+name+" = $"+primary+"->lsn('insert');")
	} else {
		w.sql(primary, "SELECT pg_create_restore_point('"+name+"')")
	}
}

func (w *writer) flushWAL(server string) {
	w.use("flush_wal")
	w.print("flush_wal $"+server, "flush_wal($"+server+");")
}

func (w *writer) catchUp(a plan.CatchUp) {
	primary, standby := serverName(a.Primary), serverName(a.Standby)
	query := hasReplayed
	if a.Stalled {
		w.stage("Let %s receive the rest of the WAL.", standby)
		// A standby that restarts and stops at its target never asks for more WAL.
		query = "SELECT max(flushed_lsn) < '$lsn' IS NOT TRUE FROM pg_stat_wal_receiver"
	} else {
		w.stage("Let %s catch up.", standby)
	}
	if !w.flushed {
		w.flushWAL(primary)
	}
	if w.lang == perl && !a.Stalled {
		w.print("", fmt.Sprintf("$%s->wait_for_replay_catchup($%s);", primary, standby))
		return
	}
	w.readFlushLSN(primary)
	w.waitFor(standby, query)
}

// readFlushLSN sets the variable $lsn.
func (w *writer) readFlushLSN(primary string) {
	w.print(
		"lsn=$(sql -p $"+primary+" -c 'SELECT pg_current_wal_flush_lsn()')",
		w.perlVariable("lsn")+" = $"+primary+"->lsn('flush');")
}

// perlVariable returns the left side of an assignment, with "my" the first time.
func (w *writer) perlVariable(name string) string {
	if w.isNew("$" + name) {
		return "my $" + name
	}
	return "$" + name
}

func (w *writer) awaitSummaries(server, primary *plan.Server) {
	if w.checks.ignoresSummary {
		return
	}
	w.stage("Give the summarizer of %s time to read all WAL.", serverName(server))
	w.waitForSummaries(serverName(server), serverName(primary))
}

// waitForSummaries ends a test of the summarizer where that has failed, since a backup would wait for it for a minute.
func (w *writer) waitForSummaries(server, primary string) {
	sh, pl := "wait_for_summaries $"+server+" $"+primary, "wait_for_summaries($"+server+", $"+primary+")"
	w.use("wait_for_summaries")
	if !w.checks.summarizer {
		w.print(sh, pl+";")
		return
	}
	w.defineLogPattern()
	isSound := "!$" + server + "->log_contains($bug_in_log)"
	claim := ",\n\t'the summarizer of " + server + " works')\n  or die $" + server + "->log_content;"
	if w.checks.stuck {
		w.assert(sh+" || check_logs", "ok( "+pl+"\n\t  || "+isSound+claim)
	} else {
		w.assert(sh+"\ncheck_logs", pl+";\nok("+isSound+claim)
	}
}

func (w *writer) moveSummaries(server string) {
	if w.c.Cluster.Summaries != model.NaturalOrder {
		w.use("move_summaries")
		w.print("move_summaries "+server, "move_summaries($"+server+");")
	}
}

func (w *writer) orderSummaries(a plan.OrderSummaries) {
	server := serverName(a.Server)
	w.stage("Make pg_wal/summaries list its files %s.", strings.ReplaceAll(string(a.Order), "-", " "))
	if a.IsPrimary {
		w.sql(server, "CHECKPOINT")
		w.waitForSummaries(server, server)
	}
	w.use("order_summaries")
	w.print("order_summaries "+server+" "+string(a.Order), fmt.Sprintf("order_summaries($%s, '%s');", server, a.Order))
}
