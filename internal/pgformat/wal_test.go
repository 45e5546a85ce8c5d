package pgformat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// printing returns a Runner whose programs print text, in pieces that split its lines.
func printing(text string, result error) Runner {
	return func(_ context.Context, stdout io.Writer, _ string, _ ...string) error {
		_, err := io.CopyBuffer(stdout, io.LimitReader(strings.NewReader(text), math.MaxInt64), make([]byte, 7))
		return errors.Join(err, result)
	}
}

func recordLine(lsn pagecmp.LSN, rmgr, desc string) string {
	return fmt.Sprintf("rmgr: %-11s len (rec/tot):     54/  8054, tx:        741, lsn: %X/%08X, prev 0/00000028, desc: %s", rmgr, uint32(lsn>>32), uint32(lsn), desc)
}

func oneTimeline(run Runner) WAL {
	return WAL{Run: run, SegmentSize: 1 << 20, History: History{{ID: 1, End: math.MaxUint64}}}
}

func TestParseRecord(t *testing.T) {
	const lsn = 0x1_00A0_0060
	table := pagecmp.Locator{Tablespace: 1663, Database: 5, Number: 16384}
	for line, want := range map[string]Record{
		recordLine(lsn, "Heap", "INSERT+INIT off: 1, flags: 0x00, blkref #0: rel 1663/5/16384 blk 7"): {
			lsn, "Heap/INSERT", 741, "off: 1, flags: 0x00", true, []BlockRef{{table, pagecmp.Main, 7}}, nil,
		},
		recordLine(lsn, "Heap2", "VISIBLE flags: 0x03, blkref #0: rel 1663/5/16384 fork vm blk 0 FPW, blkref #1: rel 1663/5/16384 blk 4294967294 FPW"): {
			lsn, "Heap2/VISIBLE", 741, "flags: 0x03", false, []BlockRef{{table, pagecmp.VM, 0}, {table, pagecmp.Main, 4294967294}},
			[]BlockRef{{table, pagecmp.VM, 0}, {table, pagecmp.Main, 4294967294}},
		},
		recordLine(lsn, "XLOG", "FPI_FOR_HINT , blkref #0: rel 1663/5/16384 fork fsm blk 2 FPW for WAL verification"): {
			lsn, "XLOG/FPI_FOR_HINT", 741, "", false, []BlockRef{{table, pagecmp.FSM, 2}}, nil,
		},
		recordLine(lsn, "Storage", "TRUNCATE base/5/16384 to 20 blocks flags 7"): {lsn, "Storage/TRUNCATE", 741, "base/5/16384 to 20 blocks flags 7", false, nil, nil},
		recordLine(lsn, "XLOG", "SWITCH "):                                       {lsn, "XLOG/SWITCH", 741, "", false, nil, nil},
	} {
		got, ok := parseRecord(line)
		if diff := cmp.Diff(want, got); !ok || diff != "" {
			t.Errorf("%s: read %t (-want +got):\n%s", line, ok, diff)
		}
	}
	for _, line := range []string{"", "first record is after 0/1, at 0/28, skipping over 39 bytes", "rmgr: Heap, desc: INSERT", "rmgr: Heap tx: 1, lsn: x, prev y, desc: INSERT"} {
		if got, ok := parseRecord(line); ok {
			t.Errorf("read %q as %v", line, got)
		}
	}
}

func TestCountJoinsInitVariants(t *testing.T) {
	got, err := oneTimeline(printing(`WAL statistics between 0/100028 and 0/1000D8:
Type                    N      (%)   Record size      (%)
----                    -      ---   -----------      ---
Heap/INSERT            12 ( 60.00)           708 ( 50.00)
Heap/INSERT+INIT        3 ( 15.00)           177 ( 12.50)
Btree/INSERT_LEAF       5 ( 25.00)           320 ( 37.50)
Total                  20                   1205 [100.00%]
`, nil)).Count(t.Context(), 0x100, 0x900)
	if diff := cmp.Diff(map[string]int{"Heap/INSERT": 15, "Btree/INSERT_LEAF": 5}, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestScanFollowsTheHistory(t *testing.T) {
	var calls []string
	wal := oneTimeline(func(_ context.Context, _ io.Writer, _ string, args ...string) error {
		calls = append(calls, strings.Join(args[2:], " "))
		return nil
	})
	wal.History = History{{1, 0, 0x500}, {2, 0x500, 0x500}, {4, 0x500, math.MaxUint64}}
	// The end is at the first record of a segment, which may not exist yet.
	err := wal.Scan(t.Context(), 0x100, 0x200028, func(Record) {})
	want := []string{
		"--start 0/100 --end 0/500 000000010000000000000000 000000010000000000000000",
		"--start 0/500 --end 0/200000 000000040000000000000000 000000040000000000000001",
	}
	if diff := cmp.Diff(want, calls); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
