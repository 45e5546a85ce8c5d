package oracle

import (
	"testing"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

func TestReplica(t *testing.T) {
	const (
		vm        = table + "_vm"
		created   = "100 Storage/CREATE base/5/16384"
		inserted  = "200 Heap/INSERT off: 1" + namesTable
		visible   = "300 Heap2/VISIBLE flags: 0x01, blkref #0: rel 1663/5/16384 fork vm blk 0, blkref #1: rel 1663/5/16384 blk 0"
		truncated = "300 Storage/TRUNCATE base/5/16384 to 0 blocks flags "
		deleted   = "400 Heap/DELETE off: 1, flags: "
		copied    = "100 Database/CREATE_FILE_COPY copy dir 1663/7 to 1663/5"
		fromCopy  = "recovery/contents/file-copy-replayed-from-changed-template"
		viaWAL    = "40 Database/CREATE_WAL_LOG create dir 1663/7"
		vmImage   = "80 XLOG/FPI , blkref #0: rel 1663/7/16384 fork vm blk 0 FPW"
		noBits    = "recovery/vm:heap/bits-not-set"
		unlogged  = "recovery/main:heap/differs-without-wal"
		noImages  = true
		anyImages = false
	)
	zeros, old, current := make(pagecmp.Page, fuzzBlockSize), page(0x80, 0), page(0x280, 1)
	type pages = [][]byte
	for name, test := range map[string]struct {
		path         string
		got, want    pages
		records      []string
		noPageImages bool
		outcome      string
	}{
		"trailing zeros":            {table, pages{old}, pages{old, zeros}, nil, anyImages, trailingZerosMask},
		"a page not logged":         {table, pages{}, pages{current}, []string{created}, anyImages, "wal/main:heap/not-logged"},
		"a page not replayed":       {table, pages{old}, pages{current}, []string{created, inserted}, anyImages, "recovery/main:heap/older-than-heap-insert"},
		"a page replayed wrongly":   {table, pages{page(0x280, 2)}, pages{current}, []string{inserted}, anyImages, "recovery/main:heap/differs-after-heap-insert"},
		"a page not truncated":      {table, pages{current}, pages{}, []string{inserted, truncated + "7"}, anyImages, "recovery/main:heap/kept-after-heap-insert"},
		"a truncation not logged":   {table, pages{current}, pages{}, []string{inserted, truncated + "6"}, anyImages, "wal/main:heap/truncation-not-logged"},
		"a page not named":          {table, pages{old}, pages{current}, []string{"40 Heap/INSERT " + namesTable, "200 Heap/UPDATE , blkref #0: rel 1663/5/16384 blk 1"}, anyImages, "wal/main:heap/not-named-by-heap-update"},
		"a VM bit without its flag": {vm, pages{vmPage(1, 1)}, pages{vmPage(1, 0)}, []string{visible, deleted + "0x00" + namesTable}, anyImages, "wal/vm:heap/clearing-not-logged"},
		"a VM bit with its flag":    {vm, pages{vmPage(1, 1)}, pages{vmPage(1, 0)}, []string{visible, deleted + "0x01" + namesTable}, anyImages, "recovery/vm:heap/bits-not-cleared"},
		"an empty file lost":        {table, nil, pages{}, nil, anyImages, "recovery/main:unknown/missing-file"},
		"a file kept":               {table, pages{old}, nil, nil, anyImages, "recovery/main:heap/extra-file"},
		"a free-space map":          {table + "_fsm", pages{old}, pages{current}, nil, anyImages, ""},
		"a relation map":            {"base/5/pg_filenode.map", pages{{1}}, pages{{2}}, nil, anyImages, "recovery/file/wrong-content"},
		"a template that changed":   {table, pages{current}, pages{old}, []string{copied, "200 Heap/DELETE , blkref #0: rel 1663/7/16384 blk 0"}, anyImages, fromCopy},
		"a template dropped":        {table, nil, pages{old}, []string{copied, "200 Database/DROP dir 1663/7"}, anyImages, fromCopy},
		"its table dropped":         {table, nil, pages{old}, []string{copied, "200 Transaction/COMMIT 2027; rels: base/7/16384; inval"}, anyImages, fromCopy},
		"a copy replayed once":      {table, pages{current}, pages{old}, []string{copied, "900 Heap/DELETE , blkref #0: rel 1663/7/16384 blk 0"}, anyImages, unlogged},
		"a copy of a wrong copy":    {table, nil, pages{old}, []string{"40 Database/CREATE_FILE_COPY copy dir 1663/8 to 1663/7", "80 Database/DROP dir 1663/8", copied}, anyImages, fromCopy},
		"another table changed":     {table, pages{current}, pages{old}, []string{copied, "200 Heap/DELETE , blkref #0: rel 1663/7/16385 blk 0"}, anyImages, unlogged},
		"a VM's header":             {vm, pages{vmPage(1, 3)}, pages{vmPage(2, 3)}, nil, anyImages, vmHeaderMask},
		"a VM bit not cleared":      {vm, pages{vmPage(1, 3)}, pages{vmPage(1, 0)}, []string{inserted}, noImages, "recovery/vm:heap/bits-not-cleared"},
		"a VM bit replayed twice":   {vm, pages{vmPage(1, 0)}, pages{vmPage(1, 1)}, []string{inserted, visible}, noImages, vmReplayedTwiceMask},
		"the same with images":      {vm, pages{vmPage(1, 0)}, pages{vmPage(1, 1)}, []string{inserted, visible}, anyImages, noBits},
		"a VM bit never cleared":    {vm, pages{vmPage(1, 0)}, pages{vmPage(1, 1)}, []string{visible}, noImages, noBits},
		"a VM emptied, then moved":  {vm, pages{vmPage(1, 0)}, pages{vmPage(1, 1)}, []string{viaWAL, vmImage, copied}, anyImages, "wal/vm:heap/bits-lost-from-page-image"},
		"a VM mended since":         {vm, pages{vmPage(1, 0)}, pages{vmPage(1, 1)}, []string{viaWAL, vmImage, copied, "300 XLOG/FPI , blkref #0: rel 1663/5/16384 fork vm blk 0 FPW"}, anyImages, noBits},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.NoPageImages = test.noPageImages
			s.log(test.records...)
			for side, contents := range map[string]pages{"got/": test.got, "want/": test.want} {
				if contents != nil {
					s.write(side+test.path, contents...)
				}
			}
			if got := s.judgeReplica(nil); got != test.outcome {
				t.Errorf("got %q, want %q", got, test.outcome)
			}
		})
	}
}

func (s *scene) judgeReplica(backups []Backup) string {
	report, findings, err := Replica{
		Replayed: s.path("got"), Original: s.path("want"), Options: s.Options, WAL: s.wal(), From: 0x28, To: 0x1000, Backups: backups,
		Repeated: []Stretch{{From: 0x28, To: 0x800}},
	}.Compare(s.Context())
	return outcome(s.T, report, findings, err)
}

func TestReplicaComparesOnlyTheInitForkOfAnUnloggedRelation(t *testing.T) {
	s := newScene(t)
	s.log("100 Storage/CREATE base/5/16384_init")
	s.write("want/"+table, page(0, 1))
	s.write("want/"+table+"_init", page(0, 0))
	s.write("got/" + table + "_init")
	if got, want := s.judgeReplica(nil), "wal/init:heap/not-logged"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReplicaBlamesItsBackupsFirst(t *testing.T) {
	s := newScene(t)
	s.log("200 Heap/INSERT off: 1" + namesTable)
	chain := s.chain(page(0x80, 0), page(0x280, 1))
	if got, want := s.judgeReplica(chain.Backups), "summary/main/block-missing"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFileThatAReplicaLacks(t *testing.T) {
	for _, test := range []struct{ record, want string }{
		{"200 Storage/CREATE base/5/16385_init", "wal/init:unknown/creation-not-logged"},
		{"80 Storage/CREATE base/5/16384_init", "backup/init/missing-file"},
		{"200 Storage/CREATE base/5/16384_init", "recovery/init:unknown/missing-file"},
		{"200 Database/CREATE_FILE_COPY copy dir 1663/7 to 1663/5", "recovery/init:unknown/missing-file"},
	} {
		s := newScene(t)
		s.log(test.record)
		s.write("want/" + table + "_init")
		if got := s.judgeReplica([]Backup{{Name: "full", Dir: s.path("full"), Start: 0x100}}); got != test.want {
			t.Errorf("after %s: got %q, want %q", test.record, got, test.want)
		}
	}
}
