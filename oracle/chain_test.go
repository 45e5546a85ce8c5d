package oracle

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

func TestMovedLSNNeedsARecordThatMovedIt(t *testing.T) {
	const (
		hint    = "200 XLOG/FPI_FOR_HINT " + namesTable
		squeeze = "200 Hash/SQUEEZE_PAGE prevblkno 7, nextblkno 9, ntups 0, is_primary T" + namesTable + " FPW"
		lost    = "summary/main/block-missing"
	)
	sequence := []byte{0x17, 0x17, 0, 0, 0, 0, 0, 0}
	for name, test := range map[string]struct {
		records []string
		content byte
		special []byte
		want    string
	}{
		"a hint without an image":    {records: []string{hint}, want: hintLSNMask},
		"an unchanged hash page":     {records: []string{squeeze}, want: hashSqueezeLSNMask},
		"and a lock on it":           {records: []string{squeeze, "240 Hash/DELETE clear_dead_marking F, is_primary F" + namesTable}, want: hashSqueezeLSNMask},
		"an all-visible page":        {records: []string{"200 Heap2/VISIBLE flags: 0x01" + namesTable}, want: visibleLSNMask},
		"no record":                  {want: "wal/main:heap/changed-with-new-lsn"},
		"a hint with an image":       {records: []string{hint + " FPW"}, want: lost},
		"a change beside the hint":   {records: []string{hint, "240 Heap/LOCK off: 1" + namesTable}, want: lost},
		"a hash page that is linked": {records: []string{"200 Hash/SQUEEZE_PAGE prevblkno 0, nextblkno 9, ntups 0, is_primary T" + namesTable + " FPW"}, want: lost},
		"other contents":             {records: []string{hint}, content: 1, want: lost},
		"a sequence":                 {records: []string{hint}, content: 1, special: sequence, want: lost},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Conditions = pagecmp.Conditions{Moved: true, NoPageImages: true, UnloggedHints: true}
			s.log(test.records...)
			c := s.chain(page(0x80, 0, test.special...), page(0x280, test.content, test.special...))
			if got := s.judge(c); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			c.Moved = false
			if got := s.judge(c); !strings.Contains(got, "/") {
				t.Errorf("on one server: got %q and no finding", got)
			}
		})
	}
}

func TestDiagnosisHoldsInEitherOrderOfSummaries(t *testing.T) {
	const lists, cuts = "TS 1663, DB 5, REL 16384, FORK main: block 0", "TS 1663, DB 5, REL 16384, FORK main: limit 0"
	s := newScene(t)
	s.log("200 Heap/UPDATE " + namesTable)
	names := []string{s.summarize(0x100, 0x300, lists), s.summarize(0x300, 0x700, cuts)}
	for range 2 {
		c := s.chain(page(0x80, 0), page(0x280, 1), names...)
		c.WAL.History = History{{ID: 1, End: 0x500}, {ID: 2, Begin: 0x500, End: math.MaxUint64}}
		if got, want := s.judge(c), "summary/main/limit-past-switch-point"; got != want {
			t.Errorf("%v: got %q, want %q", names, got, want)
		}
		slices.Reverse(names)
	}

	// An earlier limit block can be blamed only if some build would merge it later.
	s = newScene(t)
	s.log("200 Storage/TRUNCATE base/5/16384 to 0 blocks flags 7", "400 Heap/INSERT "+namesTable)
	names = []string{s.summarize(0x100, 0x300, cuts), s.summarize(0x300, 0x900, lists)}
	for _, want := range []string{"incremental/main/block-missing", "incremental/main/dropped-by-earlier-limit"} {
		if got := s.judge(s.chain(page(0x80, 0), page(0x480, 1), names...)); got != want {
			t.Errorf("%v: got %q, want %q", names, got, want)
		}
		slices.Reverse(names)
	}
}

func TestGapInSummariesIsAWrongAcceptance(t *testing.T) {
	for start, want := range map[int]string{0x100: "summary/main/block-missing", 0x300: "acceptance/pg_basebackup/gap-in-summaries"} {
		s := newScene(t)
		s.log("200 Heap/UPDATE " + namesTable)
		if got := s.judge(s.chain(page(0x80, 0), page(0x280, 1), s.summarize(start, 0x900, ""))); got != want {
			t.Errorf("with a summary from %X: got %q, want %q", start, got, want)
		}
	}
}

func TestFileThatWasMadeAgain(t *testing.T) {
	const copied = "200 Database/CREATE_FILE_COPY copy dir 1663/1 to 1663/5"
	for _, test := range []struct{ record, summary, want string }{
		{copied, "", "summary/main/database-missing"},
		{copied, "TS 1663, DB 5, REL 0, FORK main: limit 0", "incremental/main/kept-past-creation"},
		{"200 Storage/CREATE base/5/16384", "", "summary/main/limit-missing"},
		{"200 Database/CREATE_FILE_COPY copy dir 1663/5 to 1663/6", "", "wal/main:heap/changed-with-new-lsn"},
	} {
		s := newScene(t)
		s.log(test.record)
		if got := s.judge(s.chain(page(0x80, 0), page(0x90, 1), s.summarize(0x100, 0x900, test.summary))); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestMissingWALIsNotEmptyWAL(t *testing.T) {
	for name, lose := range map[string]func(s *scene, c *Chain){
		"removed":     func(s *scene, c *Chain) { c.WAL.Dir = s.TempDir() },
		"overwritten": func(s *scene, _ *Chain) { s.write("wal/000000010000000000000000", make([]byte, 40)) },
		"no history":  func(_ *scene, c *Chain) { c.WAL.History = nil },
		"not given":   func(_ *scene, c *Chain) { c.WAL = WAL{} },
	} {
		s := newScene(t)
		c := s.chain(page(0x80, 0), page(0x280, 1))
		lose(s, &c)
		report, err := c.Compare(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if findings, err := c.Diagnose(t.Context(), report); !errors.Is(err, pgformat.ErrMissingWAL) {
			t.Errorf("%s: got %+v and error %v", name, findings, err)
		}
	}
}

func TestOnlyAFileWrittenAfterTheCheckpointMayDiffer(t *testing.T) {
	for _, test := range []struct {
		path    string
		age     time.Duration
		running bool
		want    string
	}{
		{"log/today", -time.Hour, true, writtenLaterMask},
		{"log/today", time.Hour, true, "backup/file/wrong-content"},
		{"log/today", -time.Hour, false, "backup/file/wrong-content"},
		{"pg_xact/0000", -time.Hour, true, "backup/file/wrong-content"},
	} {
		s := newScene(t)
		s.Whole = true
		s.write("got/"+test.path, []byte("old"))
		s.write("want/"+test.path, []byte("new"))
		s.write("got/global/pg_control")
		s.write("want/global/pg_control")
		if test.running {
			s.write("want/postmaster.pid")
		}
		written := time.Now().Add(-test.age)
		if err := os.Chtimes(s.path("want/"+test.path), written, written); err != nil {
			t.Fatal(err)
		}
		c := Chain{Backups: []Backup{{Dir: s.path("got")}}, Combined: s.path("got"), Reference: s.path("want"), Options: s.Options}
		if got := s.judge(c); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestEmptiedVMIsNotDiagnosedWithoutItsWAL(t *testing.T) {
	s := newScene(t)
	s.Moved = true
	c := s.chain(page(0x80, 0), page(0x80, 0))
	for name, bits := range map[string]byte{"full/": 3, "got/": 3, "want/": 0} {
		s.write(name+table+"_vm", vmPage(0x80, bits))
	}
	s.write("next/base/5/INCREMENTAL.16384_vm", incrementalFile(1))
	s.log("30 Database/CREATE_WAL_LOG create dir 1663/5", "40 XLOG/FPI , blkref #0: rel 1663/5/16384 fork vm blk 0 FPW")
	if got, want := s.judge(c), "wal/vm:heap/"+bitsLostFromImage; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	// Now the backups start in the next segment, and the first is gone.
	header := binary.NativeEndian.AppendUint64(make([]byte, 8), sceneSegment)
	s.write("later/000000010000000000000001", header, make([]byte, 20), binary.NativeEndian.AppendUint32(nil, 8192))
	c.WAL.Dir = s.path("later")
	c.Backups[0].Start, c.Backups[1].From, c.Backups[1].Start = sceneSegment+0x100, sceneSegment+0x100, sceneSegment+0x900
	report, err := c.Compare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if findings, err := c.Diagnose(t.Context(), report); !errors.Is(err, pgformat.ErrMissingWAL) || !strings.Contains(err.Error(), "0/80") {
		t.Errorf("got %+v and error %v", findings, err)
	}
}

func TestOnlyABlockCutDuringTheBackupMayBeStale(t *testing.T) {
	for at, want := range map[string]string{"A00": "", "C00": "summary/main/block-missing"} {
		s := newScene(t)
		s.log("200 Heap/DELETE off: 1"+namesTable, at+" Storage/TRUNCATE "+table+" to 0 blocks flags 7")
		c := s.chain(page(0x80, 0), nil)
		c.Replayed = true
		const ranges = `{"WAL-Ranges": [{"Timeline": 1, "Start-LSN": "0/900", "End-LSN": "0/B00"}],` + "\n"
		s.write("next/backup_manifest", fmt.Appendf([]byte(ranges), `"Manifest-Checksum": "%x"}`, sha256.Sum256([]byte(ranges))))
		if got := s.judge(c); got != want {
			t.Errorf("truncated at %s: got %q, want %q", at, got, want)
		}
	}
}

func TestMovedLSNIsFollowedIntoACopiedDatabase(t *testing.T) {
	s := newScene(t)
	s.Conditions = pagecmp.Conditions{Moved: true, NoPageImages: true}
	s.log("200 XLOG/FPI_FOR_HINT , blkref #0: rel 1663/4/16384 blk 0", "300 Database/CREATE_FILE_COPY copy dir 1663/4 to 1663/5")
	if got := s.judge(s.chain(page(0x80, 0), page(0x280, 0))); got != hintLSNMask {
		t.Errorf("got %q", got)
	}
}
