package pgformat

import (
	"strings"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

func TestUnflaggedChanges(t *testing.T) {
	const (
		page0   = ", blkref #0: rel 1663/5/100 blk 0"
		visible = "Heap2 VISIBLE flags: 0x01, blkref #0: rel 1663/5/100 fork vm blk 0, blkref #1: rel 1663/5/100 blk 0"
		frozen  = "Heap2 VISIBLE flags: 0x03, blkref #0: rel 1663/5/100 fork vm blk 0, blkref #1: rel 1663/5/100 blk 0"
		toPage0 = page0 + ", blkref #1: rel 1663/5/100 blk 1"
		toPage1 = ", blkref #0: rel 1663/5/100 blk 1, blkref #1: rel 1663/5/100 blk 0"
	)
	for _, test := range []struct {
		records []string
		want    bool
	}{
		{[]string{visible, "Heap DELETE flags: 0x00" + page0}, true},
		{[]string{visible, "Heap DELETE flags: 0x01" + page0, "Heap DELETE flags: 0x00" + page0}, false},
		{[]string{"Heap DELETE flags: 0x00" + page0}, false},
		{[]string{visible, "Heap DELETE flags: 0x00" + page0, visible}, false},
		{[]string{visible, "Heap INSERT+INIT flags: 0x00" + page0, "Heap INSERT flags: 0x00" + page0}, false},
		{[]string{visible, "Heap2 MULTI_INSERT flags: 0x02" + page0}, true},
		{[]string{visible, "Heap LOCK flags: 0x00" + page0}, false},
		{[]string{frozen, "Storage TRUNCATE base/5/100 to 0 blocks flags 2", "Heap LOCK flags: 0x00" + page0}, false},
		{[]string{frozen, "Storage TRUNCATE base/5/100 to 1 blocks flags 7", "Heap LOCK flags: 0x00" + page0}, true},
		{[]string{visible, "Heap DELETE flags: 0x00" + page0, "XLOG FPI " + page0}, false},
		{[]string{frozen, "Heap LOCK flags: 0x00" + page0}, true},
		{[]string{frozen, "Heap LOCK flags: 0x01" + page0, "Heap UPDATE flags: 0x00" + toPage1}, true},
		{[]string{visible, "Heap UPDATE flags: 0x01" + toPage1}, false},
		{[]string{visible, "Heap UPDATE flags: 0x01" + toPage0}, true},
		{[]string{visible, "Heap UPDATE flags: 0x02" + toPage0}, false},
		{[]string{visible, "Heap HOT_UPDATE flags: 0x01" + page0 + ", blkref #3: rel 1663/5/100 fork vm blk 0"}, false},
	} {
		var records []Record
		for _, text := range test.records {
			manager, description, _ := strings.Cut(text, " ")
			record, _ := parseRecord("rmgr: " + manager + " len (rec/tot): 1/1, tx: 0, lsn: 0/100, prev 0/0, desc: " + description)
			records = append(records, record)
		}
		if got := UnflaggedChanges(records); (len(got) > 0) != test.want {
			t.Errorf("%q: got %v", test.records, got)
		}
	}
}

func TestCopyFreezeKeepsItsBits(t *testing.T) {
	page := []BlockRef{{Fork: pagecmp.Main}}
	copied := []Record{{Type: "Heap2/VISIBLE", XID: 7, Detail: "flags: 0x03", Blocks: page}, {Type: "Heap2/MULTI_INSERT", XID: 7, Detail: "flags: 0x22", Blocks: page}}
	if got := UnflaggedChanges(copied); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}
