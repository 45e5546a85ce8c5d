package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/pg"
)

// openScratch finds a PostgreSQL that can read the backups, and room to restore them.
func (c *checker) openScratch(ctx context.Context) error {
	major, err := c.last().major()
	if err != nil {
		return err
	}
	room := c.room()
	workdir, err := c.chooseWorkdir(room)
	if err != nil {
		return err
	}
	spec := c.PG
	if spec == "" {
		found, err := pg.FindMajor(ctx, major, c.Log)
		if err != nil {
			return err
		}
		spec = found.Bin
	}
	if c.env, err = pg.Open(ctx, pg.Options{PG: spec, Workdir: workdir, User: c.User, Log: c.Log}); err != nil {
		return err
	}
	err = c.checkInstallation(major)
	if err == nil {
		c.box, err = c.env.NewSandbox()
	}
	if err != nil {
		c.closeScratch()
	}
	return err
}

func (c *checker) checkInstallation(major int) error {
	if c.env.Version.Major != major {
		return inputErrorf("the backups are of PostgreSQL %d, and --pg names %s: drop the flag, or name a release of %[1]d", major, c.env.Release)
	}
	for _, extension := range []string{"amcheck", "pg_visibility"} {
		if !slices.Contains(c.env.Build.Extensions, extension) {
			return fmt.Errorf("PostgreSQL in %s has no %s: install its contrib package", c.env.Bin, extension)
		}
	}
	return nil
}

func (c *checker) closeScratch() {
	c.progress("cleaning up")
	if c.box != nil {
		_ = c.box.Close() // what this cannot remove, the next line reports
	}
	if err := c.env.Close(); err != nil {
		c.Log.Warn().Err(err).Msg("cleaning up; run pgincfuzz clean")
	}
}

// room returns about how many bytes the check takes up at its largest.
func (c *checker) room() int64 {
	const ownWAL = 64 << 20 // what a restored server writes, and the ends of partly used segments
	last := c.last()
	bytes := last.restoredBytes + int64(last.End-last.Start) + ownWAL
	if r := c.reference; r != nil {
		bytes = max(bytes, r.bytes+ownWAL) + r.bytes + int64(r.End-r.Start) + ownWAL
		if c.Archives != nil && r.End > last.End {
			bytes += int64(r.End - last.End)
		}
	}
	for _, b := range c.inputs() {
		if b.Tar {
			bytes += b.bytes + int64(b.End-b.Start)
		}
	}
	// An incremental file does not say how many of its blocks are new.
	return bytes + bytes/10
}

// chooseWorkdir passes over /dev/shm, where a copy of the database would take up memory.
func (c *checker) chooseWorkdir(room int64) (string, error) {
	candidates := []string{os.TempDir(), "/var/tmp"}
	if c.Workdir != "" {
		candidates = []string{c.Workdir}
	}
	var most int64
	for _, candidate := range candidates {
		dir, err := resolve(candidate)
		if err != nil {
			return "", err
		}
		if input := c.inputAround(dir); input != "" {
			return "", inputErrorf("the work folder %s is inside %s, which must not be written to: choose another with --workdir", candidate, input)
		}
		free := freeBytesFor(dir)
		if free >= room {
			return candidate, nil
		}
		most = max(most, free)
	}
	return "", fmt.Errorf("the check needs about %d MB of scratch space, and %s has at most %d MB free: choose a larger file system with --workdir",
		room>>20, strings.Join(candidates, " or "), most>>20)
}

// inputAround returns the input that holds a folder, if any does.
func (c *checker) inputAround(dir string) string {
	inputs := slices.Clone(c.Archives)
	for _, b := range c.inputs() {
		inputs = append(inputs, b.Path, filepath.Join(b.Path, "pg_wal"))
		for _, oid := range b.tablespaces {
			inputs = append(inputs, filepath.Join(b.Path, "pg_tblspc", oid))
		}
	}
	for _, input := range inputs {
		resolved, _ := resolve(input) // what cannot be read is reported when it is needed
		if below, err := filepath.Rel(resolved, dir); err == nil && filepath.IsLocal(below) {
			return input
		}
	}
	return ""
}

// freeBytesFor returns the room on the file system where a folder is, or would be made.
func freeBytesFor(dir string) int64 {
	if _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir) {
		return freeBytesFor(filepath.Dir(dir))
	}
	return pg.FreeBytes(dir)
}
