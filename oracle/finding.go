package oracle

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A Finding is one thing that PostgreSQL got wrong in one case, with the evidence.
type Finding struct {
	Signature model.Signature `json:"signature"`
	Summary   string          `json:"summary"` // what is wrong, in one line
	Severity  Severity        `json:"severity"`
	Step      int             `json:"step"`             // index of the step at which it showed; len(Steps) for the final check
	Backup    string          `json:"backup,omitempty"` // the last backup of the chain at fault
	Evidence  []string        `json:"evidence"`         // the diagnosis, one fact a line
	Damage    *Damage         `json:"damage,omitempty"`
	Symptoms  []Symptom       `json:"symptoms,omitempty"`
	// Wider holds the signatures that the finding would have by its symptoms
	// alone, if evidence of its cause has given it a sharper one.
	Wider []model.Signature `json:"wider,omitempty"`
}

// Has reports whether a signature describes the finding, by its cause or by a symptom.
func (f Finding) Has(signature model.Signature) bool {
	return f.Signature == signature || slices.Contains(f.Wider, signature)
}

// Relation returns the name of the relation that the finding is about, or "".
func (f Finding) Relation() string {
	if f.Damage != nil && f.Damage.Relation != "" {
		return f.Damage.Relation
	}
	if len(f.Symptoms) > 0 {
		return f.Symptoms[0].Relation
	}
	return ""
}

// Sharpen gives the finding the signature of its cause, with the evidence for it.
func (f *Finding) Sharpen(cause model.Signature, evidence ...string) {
	if !f.Has(cause) {
		f.Wider = append(slices.Clone(f.Wider), f.Signature)
	}
	f.Signature, f.Evidence = cause, slices.Concat(evidence, f.Evidence)
}

// Severity says how bad a finding is, in words fit to print.
type Severity string

// The severities.
const (
	WrongRows     Severity = "wrong rows seen through SQL"
	Corruption    Severity = "corruption seen through SQL"
	StalePage     Severity = "a stale page"
	WrongLength   Severity = "a wrong length"
	WrongFiles    Severity = "a missing or extra file"
	WrongMetadata Severity = "a wrong manifest, label or link"
	WrongMode     Severity = "wrong permissions"
	Refusal       Severity = "a refusal"
	Acceptance    Severity = "a wrong acceptance"
	Crash         Severity = "a crash"
	Hang          Severity = "a hang"
)

// Damage is the part of one file that a finding is about.
type Damage struct {
	Path     string       `json:"path"`               // relative to the data directory
	Database string       `json:"database,omitempty"` // empty, like Relation and Kind, where the catalogs cannot say
	Relation string       `json:"relation,omitempty"`
	Kind     string       `json:"kind,omitempty"` // table, index, TOAST table, ...
	AM       pagecmp.AM   `json:"am,omitempty"`
	Fork     pagecmp.Fork `json:"fork,omitempty"`
	GotSize  int64        `json:"got_size"` // bytes, or -1 if the file is absent
	WantSize int64        `json:"want_size"`
	Wrong    int          `json:"wrong"`            // how many blocks are wrong
	Blocks   []WrongBlock `json:"blocks,omitempty"` // the first MaxBlocks of them
	Map      []Extent     `json:"map,omitempty"`    // the whole combined file, in order
}

// The faults of WAL that only a replay shows. Others leave a block out of an incremental backup too.
const (
	PageNotLogged       = "not-logged"
	CreationNotLogged   = "creation-not-logged"
	TruncationNotLogged = "truncation-not-logged"
	ClearingNotLogged   = "clearing-not-logged"
	NotNamedBy          = "not-named-by-" // and the type of the record
)

// GapInSummaries is the fault of an incremental backup that was taken although some of its WAL had no summary.
const GapInSummaries = "gap-in-summaries"

// FirstUserNumber is the lowest file number of a relation that initdb did not make.
const FirstUserNumber = 16384

// Limits on the detail that a Damage keeps. Everything is still counted.
const (
	MaxBlocks = 50
	MaxRanges = 5
)

// A WrongBlock is one block that differs from the reference.
type WrongBlock struct {
	Block     uint32          `json:"block"`    // counted from the start of the fork, not the segment
	Supplier  string          `json:"supplier"` // the backup it came from; empty if it was filled with zeros
	GotLSN    pagecmp.LSN     `json:"got_lsn"`
	WantLSN   pagecmp.LSN     `json:"want_lsn"`
	Decoded   string          `json:"decoded"` // such as "12 tuples too many"
	Ranges    []pagecmp.Range `json:"ranges"`  // the first MaxRanges
	AllRanges int             `json:"all_ranges"`
}

// An Extent is a run of blocks with the same supplier and state.
type Extent struct {
	First    uint32 `json:"first"`
	Count    uint32 `json:"count"`
	Supplier string `json:"supplier"`
	Wrong    bool   `json:"wrong"`
}

// A Symptom is one failed logical check.
type Symptom struct {
	Check    Check  `json:"check"`
	Database string `json:"database,omitempty"`
	Relation string `json:"relation,omitempty"`
	Kind     string `json:"kind,omitempty"` // what is particular about it, such as "unlogged bloom"
	Want     string `json:"want"`
	Got      string `json:"got"`
	// AfterWrites means that it showed only once the restored tables were written to.
	AfterWrites bool `json:"after_writes,omitempty"`
	Error       bool `json:"error,omitempty"` // Got is an error message

	// Files is the storage that could be at fault, or nil for any.
	Files []pagecmp.Locator `json:"-"`
	Index *pagecmp.Locator  `json:"-"` // the index that failed, if one did
	// UserCode means that the index which failed runs code of the case's own.
	UserCode bool      `json:"-"`
	Sequence *Sequence `json:"-"` // as the server has it, if the relation is one

	code  string // the error's SQLSTATE
	table string // see Table
}

// Same reports whether two symptoms are one check failing on one relation. A server that cannot be used is one symptom in any database.
func (s Symptom) Same(o Symptom) bool {
	return s.Check == o.Check && (s.Database == o.Database || s.Check == CheckStart) && s.Relation == o.Relation
}

// A Check is one part of the logical oracle.
type Check string

// The checks. The last three are made only in thorough runs.
const (
	CheckStart        Check = "start"       // the restored server starts and can be queried
	CheckVisible      Check = "visible"     // pg_check_visible
	CheckFrozen       Check = "frozen"      // pg_check_frozen
	CheckMapEnd       Check = "map-end"     // no VM bit is set past the end of the heap
	CheckIndexOnly    Check = "index-only"  // index-only scan against sequential scan
	CheckIndexScan    Check = "index-scan"  // other access methods against sequential scan
	CheckIndexOrder   Check = "index-order" // ordered scans against the same index on the source
	CheckQuery        Check = "query"       // the user's own queries answer as on the source
	CheckHeap         Check = "heap"        // verify_heapam
	CheckBtree        Check = "btree"       // bt_index_check with heapallindexed
	CheckContents     Check = "contents"    // rows, sequences and prepared transactions equal the source's
	CheckWrite        Check = "write"       // the restored tables can be written to
	CheckReplica      Check = "replica"     // the blocks of a standby equal its primary's
	CheckAmcheck      Check = "pg_amcheck"
	CheckDump         Check = "pg_dumpall"
	CheckVerifyBackup Check = "pg_verifybackup"
)

// Subject names what is damaged, as the start of a sentence.
func (d *Damage) Subject() string {
	if d.Relation == "" {
		return d.Path
	}
	fork := map[pagecmp.Fork]string{pagecmp.VM: "the visibility map of ", pagecmp.FSM: "the free-space map of ", pagecmp.Init: "the init fork of "}
	return fork[d.Fork] + d.Kind + " " + d.Relation
}
