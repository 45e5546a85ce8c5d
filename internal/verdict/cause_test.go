package verdict

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

const firstRecord = 0x100100

// evidenceOf stands in for pg_waldump. Each record is "manager xid description", and they lie 0x100 apart.
func evidenceOf(records ...string) Evidence {
	dump := func(_ context.Context, stdout io.Writer, _ string, args ...string) error {
		from, _ := pagecmp.ParseLSN(args[slices.Index(args, "--start")+1])
		to, _ := pagecmp.ParseLSN(args[slices.Index(args, "--end")+1])
		for i, record := range records {
			fields, lsn := strings.SplitN(record, " ", 3), pagecmp.LSN(firstRecord+0x100*i)
			if lsn >= from && lsn < to && passesFilters(args, fields[0], fields[2]) {
				fmt.Fprintf(stdout, "rmgr: %s len (rec/tot): 1/1, tx: %s, lsn: %s, prev 0/0, desc: %s\n", fields[0], fields[1], lsn, fields[2])
			}
		}
		return nil
	}
	wal := pgformat.WAL{Run: dump, SegmentSize: 1 << 20, History: pgformat.History{{ID: 1, End: math.MaxUint64}}}
	return Evidence{WAL: wal, From: firstRecord, To: firstRecord + 0x10000, AMOf: func(string) pagecmp.AM { return pagecmp.Heap }}
}

func passesFilters(args []string, manager, description string) bool {
	var managers []string
	for _, arg := range args {
		switch option, value, _ := strings.Cut(arg, "="); {
		case option == "--rmgr":
			managers = append(managers, value)
		case option == "--relation" && !strings.Contains(description, "rel "+value+" "), option == "--fork" && !strings.Contains(description, "fork "+value):
			return false
		}
	}
	return managers == nil || slices.Contains(managers, manager)
}

func (e Evidence) with(change func(*Evidence)) Evidence {
	change(&e)
	return e
}

func file(number uint32) pagecmp.Locator {
	return pagecmp.Locator{Tablespace: 1663, Database: 5, Number: number}
}

func symptomatic(stage model.Stage, s oracle.Symptom) oracle.Finding {
	return FindingsOf(stage, []oracle.Symptom{s}, "")[0]
}

func TestCausesNeedEvidence(t *testing.T) {
	table, index := file(100), file(101)
	sequence := func(reserved int) oracle.Finding {
		return symptomatic(model.StageRecovery, oracle.Symptom{Check: oracle.CheckContents, Sequence: &oracle.Sequence{File: table, Reserved: reserved}})
	}
	var (
		mismatch   = oracle.Symptom{Check: oracle.CheckIndexScan, Files: []pagecmp.Locator{table, index}, Index: &index}
		unlogged   = oracle.Symptom{Check: oracle.CheckIndexScan, Files: mismatch.Files, Index: &index, Kind: "unlogged bloom"}
		pastTheEnd = oracle.Symptom{Check: oracle.CheckWrite, Error: true, Got: `could not read blocks 8..8 in file "base/5/101": read only 0 of 8192 bytes`}
		noFile     = oracle.Symptom{Check: oracle.CheckContents, Error: true, Got: `could not open file "base/5/101": No such file or directory`}
		noBackend  = oracle.Symptom{Check: oracle.CheckStart, Database: "d", Error: true, Got: "PANIC:  could not open critical system index 2662"}
		segfault   = Scene{}.crashOf("postgres", "a signal", "")
		stuck      = Scene{Servers: []Server{{Log: logOf("[walsummarizer] ERROR:  requested WAL segment 000000010000000000000001 has already been removed")}}}.summarizerFindings()[0]
		unreadable = Scene{Servers: []Server{{Log: logOf("[walsummarizer] ERROR:  could not read WAL from timeline 1 at 0/100100: invalid")}}}.summarizerFindings()[0]
	)
	const (
		sequenceLog = "Sequence 9 LOG , blkref #0: rel 1663/5/100 blk 0"
		initFork    = "Storage 9 CREATE base/5/101_init"
		truncation  = "Storage 9 TRUNCATE base/5/101 to 0 blocks flags 7"
		setsBit     = "Heap2 0 VISIBLE flags: 0x01, blkref #1: rel 1663/5/100 blk 0"
		newHeap     = "Storage 9 CREATE base/5/200"
		newRow      = "Heap 9 INSERT , blkref #0: rel 1663/5/200 blk 0"
		newEntry    = "Btree 9 INSERT_LEAF , blkref #0: rel 1663/5/101 blk 1"
		killed      = "[postmaster] LOG:  startup process (PID 7) was terminated by signal 11"
		pageGone    = "[startup] DEBUG:  page 2 of relation base/5/101 does not exist"
	)
	retried := func(lines ...string) Evidence {
		return evidenceOf().with(func(e *Evidence) {
			e.Logs, e.Retry = logOf(killed), func(context.Context) string { return logOf(append(lines, killed)...) }
		})
	}
	copiedTwice := func(failingDatabase uint32, later ...string) Evidence {
		records := []string{"Database 9 CREATE_FILE_COPY copy dir 1663/4 to 1663/5", "Database 9 DROP dir 1663/4", "Database 9 CREATE_FILE_COPY copy dir 1663/5 to 1663/7"}
		return evidenceOf(append(records, later...)...).with(func(e *Evidence) {
			e.Repeated, e.DatabaseOID = []Stretch{{From: e.From, To: e.To}}, func(context.Context, string) uint32 { return failingDatabase }
		})
	}
	const clearsMap = "Heap 9 DELETE , blkref #0: rel 1663/5/100 blk 0, blkref #1: rel 1663/5/100 fork vm blk 0"
	panicked := func(records ...string) Evidence {
		return evidenceOf(records...).with(func(e *Evidence) {
			e.Logs = logOf("[startup] WARNING:  page 0 of relation base/5/100_vm does not exist", "[startup] PANIC:  WAL contains references to invalid pages")
		})
	}
	const futureFile = "[startup] WARNING:  removing future two-phase state file for transaction 9"
	keptFile := func(records ...string) Evidence {
		return evidenceOf(records...).with(func(e *Evidence) {
			e.Logs = logOf(futureFile, `[startup] WARNING:  could not remove file "pg_twophase/FFFFFFFF00000009": No such file or directory`,
				"[startup] WARNING:  could not recover two-phase state file for transaction 9")
		})
	}
	trapped := func(assertion string) Evidence {
		return evidenceOf().with(func(e *Evidence) { e.Logs = logOf(futureFile) + `TRAP: failed Assert("` + assertion + "\n" })
	}
	const changesBucket = "Hash 9 INSERT off 1, blkref #0: rel 1663/5/101 blk 2"
	tornBucket := func(next string) Evidence {
		const locksBucket = "Hash 9 DELETE is_primary F, blkref #0: rel 1663/5/101 blk 2, blkref #1: rel 1663/5/101 blk 4"
		return evidenceOf(locksBucket, next, changesBucket+" FPW").with(func(e *Evidence) {
			e.Logs = logOf(`[startup] FATAL:  invalid page in block 2 of relation "base/5/101"`, "[startup] CONTEXT:  WAL redo at 0/100100 for Hash/DELETE: ")
		})
	}
	switched := func(at pagecmp.LSN, recovers, backedUp bool) Evidence {
		return evidenceOf(newRow).with(func(e *Evidence) {
			e.WAL.History = pgformat.History{{ID: 1, End: at}, {ID: 2, Begin: at, End: math.MaxUint64}}
			e.Resummarize = func(context.Context, pgformat.Timeline) (bool, error) { return recovers, nil }
			e.BackedUp = func(string) bool { return backedUp }
		})
	}
	const removed = "requested WAL segment 000000010000000000000001 has already been removed"
	lostStart := refused("pg_basebackup", "pg_basebackup: error: "+removed, evidenceOf().WAL)
	streamedFrom := func(lsn string) Evidence {
		return evidenceOf().with(func(e *Evidence) {
			e.Logs = logOf("[walsender] ERROR:  "+removed, `[walsender] STATEMENT:  START_REPLICATION SLOT "s" `+lsn+" TIMELINE 1")
		})
	}
	markedVisible := func(record string) Evidence {
		return evidenceOf(record).with(func(e *Evidence) {
			e.Logs = logOf(`[startup] FATAL:  invalid page in block 7 of relation "base/5/100"`, "[startup] CONTEXT:  WAL redo at 0/100100 for Heap2/VISIBLE: ")
		})
	}
	oldGap := oracle.Finding{
		Signature: model.Signature{Stage: model.StageRefusal, Subject: "pg_basebackup", Fault: "summary-gap-on-old-timeline"},
		Summary:   "WAL summaries are required on timeline 1 from 0/100028 to 0/180000",
	}
	fetchedPast := func(switchPoint pagecmp.LSN) Evidence {
		return evidenceOf().with(func(e *Evidence) {
			e.WAL.History = pgformat.History{{ID: 1, End: switchPoint}, {ID: 2, Begin: switchPoint, End: math.MaxUint64}}
			e.Logs = logOf(`[startup] LOG:  restored log file "000000020000000000000001" from archive`)
		})
	}
	missed := func(pages ...string) Evidence {
		return evidenceOf(clearsMap, "Storage 9 TRUNCATE base/5/100 to 0 blocks flags 7").with(func(e *Evidence) {
			e.Logs = "WARNING:  " + strings.Join(pages, "\nWARNING:  ") + "\nPANIC:  WAL contains references to invalid pages\n"
		})
	}
	unrestored := func(record string, restoredTimeline int) Evidence {
		return evidenceOf(record).with(func(e *Evidence) {
			e.Logs = logOf(fmt.Sprintf(`[startup] LOG:  restored log file "%08X0000000000000001" from archive`, restoredTimeline),
				"[startup] FATAL:  requested WAL segment pg_wal/000000010000000000000001 has already been removed")
		})
	}
	for _, test := range []struct {
		finding       oracle.Finding
		cause         string
		with, without Evidence
	}{
		{
			symptomatic(model.StageRecovery, oracle.Symptom{Check: oracle.CheckContents, Files: []pagecmp.Locator{file(20000)}}), "prepared-lost-behind-future-file",
			keptFile("Heap 9 INSERT , blkref #0: rel 1663/5/20000 blk 0"), keptFile("Heap 8 INSERT , blkref #0: rel 1663/5/20000 blk 0"),
		},
		{symptomatic(model.StageRecovery, oracle.Symptom{Check: oracle.CheckContents}), "prepared-lost-behind-future-file", keptFile(), evidenceOf()},
		{segfault, "prepared-lost-behind-future-file", trapped("TransactionIdPrecedesOrEquals(xid"), trapped("false")},
		{segfault, "redo-locks-torn-hash-bucket", tornBucket(newRow), tornBucket(changesBucket)},
		{sequence(31), "sequence-behind-after-sequence-log-of-new-file", evidenceOf(sequenceLog), evidenceOf(sequenceLog, sequenceLog)},
		{symptomatic(model.StageRecovery, unlogged), "not-logged", evidenceOf(initFork), evidenceOf(initFork, "XLOG 9 FPI , blkref #0: rel 1663/5/101 fork init blk 0")},
		{
			symptomatic(model.StageSource, pastTheEnd), "spgist-reads-page-from-before-truncation",
			evidenceOf("SPGist 9 ADD_LEAF , blkref #0: rel 1663/5/101 blk 8", truncation), evidenceOf("XLOG 9 FPI , blkref #0: rel 1663/5/101 blk 8", truncation),
		},
		{
			symptomatic(model.StageSource, mismatch), "entries-for-rolled-back-heap-file",
			evidenceOf(newHeap, newRow, newEntry), evidenceOf(newHeap, newRow, newEntry, "Transaction 8 COMMIT now; subxacts: 9"),
		},
		{
			segfault, "redo-of-brin-on-missing-page", retried(pageGone, "[startup] CONTEXT:  WAL redo at 0/1 for BRIN/INSERT: "),
			retried(pageGone, "[startup] CONTEXT:  WAL redo at 0/1 for BRIN/INSERT: ", "[startup] LOG:  redo done"),
		},
		{segfault, "redo-clears-bits-of-truncated-map", panicked(clearsMap, "Storage 9 TRUNCATE base/5/100 to 0 blocks flags 7"), panicked(clearsMap, truncation)},
		{segfault, "redo-clears-bits-of-truncated-map", missed("page 0 of relation base/5/100_vm is uninitialized"),
			missed("page 3 of relation base/5/101 does not exist", "page 0 of relation base/5/100_vm is uninitialized")},
		{segfault, "prepare-read-from-unrestored-segment", unrestored("Transaction 9 PREPARE gid p", 2), unrestored("Transaction 9 COMMIT", 2)},
		{segfault, "prepare-read-from-unrestored-segment", unrestored("Transaction 9 PREPARE gid p", 2), unrestored("Transaction 9 PREPARE gid p", 1)},
		{
			sequence(32), "sequence-behind-after-sequence-log-of-new-file",
			evidenceOf(sequenceLog, "Database 9 CREATE_WAL_LOG create dir 1663/5", sequenceLog), evidenceOf(sequenceLog, "Database 9 CREATE_WAL_LOG create dir 1663/6", sequenceLog),
		},
		{lostStart, "start-removed-before-slot", streamedFrom("0/100000"), streamedFrom("0/0")},
		{segfault, "redo-marks-torn-page-visible", markedVisible("Storage 9 TRUNCATE base/5/100 to 7 blocks flags 7"), markedVisible("Storage 9 TRUNCATE base/5/100 to 8 blocks flags 7")},
		{
			sequence(32), "sequence-behind-after-sequence-log-of-new-file",
			evidenceOf(strings.Replace(sequenceLog, "1663/5/", "1663/4/", 1), "Database 9 CREATE_FILE_COPY copy dir 1663/4 to 1663/5"),
			evidenceOf(strings.Replace(sequenceLog, "1663/5/", "1663/4/", 1), "Database 9 CREATE_FILE_COPY copy dir 1663/3 to 1663/5"),
		},
		{oldGap, "summary-gap-in-last-segment-of-timeline", fetchedPast(0x180000), fetchedPast(0x280000)},
		{
			symptomatic(model.StageRestore, oracle.Symptom{Check: oracle.CheckStart}), "redo-marks-torn-page-visible",
			markedVisible("Storage 9 TRUNCATE base/5/100 to 7 blocks flags 7"), markedVisible("Storage 9 TRUNCATE base/5/101 to 7 blocks flags 7"),
		},
		{
			symptomatic(model.StageRecovery, oracle.Symptom{Check: oracle.CheckVisible, Files: mismatch.Files}), "clearing-not-logged",
			evidenceOf(setsBit, "Heap 9 DELETE flags: 0x00, blkref #0: rel 1663/5/100 blk 0"), evidenceOf(setsBit, "Heap 9 DELETE flags: 0x01, blkref #0: rel 1663/5/100 blk 0"),
		},
		{symptomatic(model.StageRecovery, noFile), "creation-not-logged", evidenceOf(newHeap), evidenceOf(initFork)},
		{symptomatic(model.StageRecovery, noFile), "creation-not-logged", evidenceOf(), evidenceOf("Database 9 CREATE_FILE_COPY copy dir 1663/4 to 1663/5")},
		{symptomatic(model.StageRecovery, noBackend), "file-copy-replayed-from-changed-template", copiedTwice(5), copiedTwice(6)},
		{symptomatic(model.StageRecovery, noBackend), "file-copy-replayed-from-changed-template", copiedTwice(7), copiedTwice(6)},
		{
			symptomatic(model.StageRecovery, mismatch), "file-copy-replayed-from-changed-template", copiedTwice(0),
			copiedTwice(0, "Database 9 CREATE_WAL_LOG create dir 1663/5"),
		},
		{
			oracle.Finding{Signature: model.Signature{Stage: model.StageCrash, Subject: "postgres", Fault: "panic"}}, "file-copy-replayed-from-changed-template",
			copiedTwice(5).with(func(e *Evidence) { e.Unreachable = "d" }), copiedTwice(5),
		},
		{stuck, "stuck-at-last-segment-of-timeline", switched(0x180000, false, false), switched(0x280000, false, false)},
		{stuck, "raced-replay-to-last-segment-of-timeline", switched(0x180000, true, false), switched(0x180000, false, false)},
		{unreadable, "short-copy-of-last-segment-of-timeline", switched(0x180000, false, true), switched(0x180000, false, false)},
	} {
		for want, evidence := range map[bool]Evidence{true: test.with, false: test.without} {
			f := test.finding
			if err := evidence.Explain(t.Context(), &f); err != nil || (f.Signature.Fault == test.cause) != want {
				t.Errorf("%s, with its evidence %t: got %s, error %v", test.cause, want, f.Signature, err)
			}
		}
	}
	// A nextval that never writes WAL leaves the same one record, but with nothing reserved.
	f := sequence(0)
	if err := evidenceOf(sequenceLog).Explain(t.Context(), &f); err != nil || strings.HasSuffix(f.Signature.Fault, "of-new-file") {
		t.Errorf("a sequence with nothing reserved got %s, error %v", f.Signature, err)
	}
}

func TestCompressedTarNeedsItsOptionsAndItsMessage(t *testing.T) {
	const parser = "pg_basebackup: error: tar member has empty name"
	all := model.Backup{Tar: true, Compress: "server-gzip", Flags: model.RecoveryConf}
	for _, test := range []struct {
		options model.Backup
		stderr  string
		want    bool
	}{
		{all, parser, true},
		{all, "pg_basebackup: error: could not read COPY data", false},
		{model.Backup{Tar: true, Compress: "gzip", Flags: model.RecoveryConf}, parser, false},
		{model.Backup{Tar: true, Compress: "server-gzip"}, parser, false},
		{model.Backup{Compress: "server-gzip", Flags: model.RecoveryConf}, parser, false},
	} {
		var f oracle.Finding
		explainCompressedTar(&f, test.options, test.stderr)
		if got := f.Signature.Fault != ""; got != test.want {
			t.Errorf("%+v with %q has the fault %q", test.options, test.stderr, f.Signature.Fault)
		}
	}
}

func TestStatementsStandInForWAL(t *testing.T) {
	steps := func(text string) (all []model.Step) {
		for statement := range strings.SplitSeq(text, ";") {
			all = append(all, model.Step{Action: model.SQL{Text: statement}})
		}
		return all
	}
	const move, index = "BEGIN; ALTER TABLE t SET TABLESPACE a;", "CREATE INDEX ON t USING spgist (v);"
	for text, want := range map[string]bool{
		move + "INSERT INTO t VALUES (1); ROLLBACK":                 true,
		move + "INSERT INTO t VALUES (1)":                           true,
		move + "INSERT INTO t VALUES (1); COMMIT":                   false,
		move + "ROLLBACK; INSERT INTO t VALUES (1)":                 false,
		"BEGIN; ALTER TABLE u SET TABLESPACE a; UPDATE t SET v = 1": false,
	} {
		if undoesMoveAndWrite(steps(text), "public.t") != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
	for text, want := range map[string]bool{
		index + "BEGIN; TRUNCATE t; INSERT INTO t VALUES (1)":         true,
		index + "BEGIN; TRUNCATE t; COMMIT; INSERT INTO t VALUES (1)": false,
		"BEGIN; TRUNCATE t; INSERT INTO t VALUES (1)":                 false,
	} {
		if truncatesInPlace(steps(text)) || !truncatesInPlace(steps("BEGIN; TRUNCATE t; TRUNCATE t; COMMIT")) {
			t.Errorf("%s: only a second TRUNCATE is in place", text)
		}
		if followsTruncateOfSPGiST(steps(text)) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestLateInitForkNeedsItsBackupAndItsRecord(t *testing.T) {
	for _, test := range []struct {
		record     string
		sent, want bool
	}{
		{"Storage 9 CREATE base/5/101_init", true, true},
		{"Storage 9 CREATE base/5/101_init", false, false},
		{"Storage 9 CREATE base/5/102_init", true, false},
	} {
		e := evidenceOf(test.record).with(func(e *Evidence) { e.SentWithoutInit = func(string) bool { return test.sent } })
		f := oracle.Finding{Summary: `could not create file "base/5/101": File exists`}
		if err := e.explainLateInitFork(t.Context(), &f); err != nil || (f.Signature.Fault != "") != test.want {
			t.Errorf("%+v gives %q and the error %v", test, f.Signature.Fault, err)
		}
	}
}

func TestRowsRolledBackWithoutWALNeedAMinimalPeriod(t *testing.T) {
	level := func(value string) []model.Step {
		return []model.Step{{Action: model.Restart{Settings: []model.Setting{{Name: "wal_level", Value: value}}}}}
	}
	var undone []model.Step
	for _, text := range []string{"BEGIN", "ALTER TABLE t SET TABLESPACE s", "INSERT INTO t VALUES (1)", "ROLLBACK"} {
		undone = append(undone, model.Step{Action: model.SQL{Text: text}})
	}
	for want, steps := range map[bool][]model.Step{
		true:  slices.Concat(level("minimal"), undone, level("replica")),
		false: slices.Concat(level("minimal"), level("replica"), undone),
	} {
		index := pagecmp.Locator{Tablespace: 1663, Database: 5, Number: 101}
		f := symptomatic(model.StageSource, oracle.Symptom{Check: oracle.CheckIndexOnly, Relation: "public.t", Files: []pagecmp.Locator{index}, Index: &index})
		err := evidenceOf().with(func(e *Evidence) { e.Steps = steps }).Explain(t.Context(), &f)
		if got := f.Signature.Fault == "entries-for-rolled-back-heap-file"; err != nil || got != want {
			t.Errorf("want it explained: %t; got %v and error %v", want, f.Signature, err)
		}
	}
}
