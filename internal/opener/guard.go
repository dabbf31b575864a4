//go:build linux

package opener

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/engine/table"
)

const maxLinks = 40

var errPlanted = errors.New("a table follows no link that another user could have made")

// guarded is the source of a table. Its files are opened with the owner's rights, so whoever can
// write in its folder could otherwise link to any file of the owner's, and have it read. A link is
// followed only if the owner or root made it, or if it leads to a file of whoever did.
type guarded struct {
	table.Source
	discreet bool // the reader is not the owner
}

func (g guarded) List(ctx context.Context) ([]table.File, error) {
	files, err := g.Source.List(ctx)
	for i := 0; i < len(files) && err == nil; i++ {
		err = vouchFor(files[i].Path, files[i].Version.Device, files[i].Version.Inode)
	}
	if err == nil {
		return files, nil
	}
	if g.discreet && !errors.Is(err, errPlanted) {
		err = fmt.Errorf("cannot list %s: %w; its owner sees more with `allot table show`", g.Path(), kindOf(err))
	}
	return nil, err
}

// kindOf leaves out the names in an error, which may be from beyond a planted link.
func kindOf(err error) error {
	for _, kind := range []error{fs.ErrPermission, fs.ErrNotExist, table.ErrChanged} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return errors.New("its files do not make a table")
}

func (g guarded) Open(ctx context.Context, path string) (*os.File, error) {
	file, err := g.Source.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	var opened unix.Stat_t
	if err = unix.Fstat(int(file.Fd()), &opened); err == nil {
		err = vouchFor(path, opened.Dev, opened.Ino)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// vouchFor checks that a path leads to a given file by no planted link. What it traces and what the
// caller has found may differ if the path has changed meanwhile, so the two are compared.
func vouchFor(path string, device, inode uint64) error {
	file, ok := plainFile(path)
	if !ok {
		var err error
		if file, err = trace(path); err != nil {
			return err
		}
	}
	if file.Dev != device || file.Ino != inode {
		return fmt.Errorf("%s: %w", path, table.ErrChanged)
	}
	return nil
}

// plainFile is the usual case in one step: no link of either kind is involved.
func plainFile(path string) (file unix.Stat_t, ok bool) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return file, false
	}
	defer unix.Close(fd)
	ok = unix.Fstat(fd, &file) == nil && file.Nlink == 1
	return file, ok
}

// A tracer follows a path as the kernel would, by descriptors, so that no step can be swapped
// between its check and its use.
type tracer struct {
	at       int
	file     unix.Stat_t // that at stands for
	dir      unix.Stat_t // in which that was found
	links    int
	planted  string   // the part of the path that ends in the first link of another user's
	planters []uint32 // who made such links
}

// trace returns the file at an absolute path. Its refusal names nothing beyond the link.
func trace(path string) (unix.Stat_t, error) {
	t := tracer{at: -1}
	defer func() { _ = unix.Close(t.at) }()
	err, followed := t.enter("/"), "/"
	for name := range strings.SplitSeq(path, "/") {
		if err != nil || name == "" {
			continue
		}
		followed = filepath.Join(followed, name)
		if err = t.enter(name); t.planted == "" && len(t.planters) > 0 {
			t.planted = followed
		}
	}
	for _, planter := range t.planters {
		if err != nil || t.file.Uid != planter {
			return t.file, fmt.Errorf("%w, and %s goes by one of user %d; remove it, or add the table by the path of its target", errPlanted, t.planted, planter)
		}
	}
	if err != nil {
		return t.file, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if t.mayBeHardPlanted() {
		return t.file, fmt.Errorf("%w, and %s is a hard link in a folder that others can write to; copy the file, or set fs.protected_hardlinks", errPlanted, path)
	}
	return t.file, nil
}

func (t *tracer) enter(name string) error {
	fd, err := unix.Openat(t.at, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	var found unix.Stat_t
	if err = unix.Fstat(fd, &found); err == nil && found.Mode&unix.S_IFMT != unix.S_IFLNK {
		_ = unix.Close(t.at)
		t.at, t.dir, t.file = fd, t.file, found
		return nil
	}
	defer unix.Close(fd)
	if err != nil {
		return err
	}
	if !isTrusted(found.Uid) {
		t.planters = append(t.planters, found.Uid)
	}
	return t.follow(fd)
}

func (t *tracer) follow(link int) error {
	if t.links++; t.links > maxLinks {
		return unix.ELOOP
	}
	var text [unix.PathMax]byte
	n, err := unix.Readlinkat(link, "", text[:])
	if err != nil {
		return err
	}
	target := string(text[:n])
	if filepath.IsAbs(target) {
		err = t.enter("/")
	}
	for name := range strings.SplitSeq(target, "/") {
		if err == nil && name != "" {
			err = t.enter(name)
		}
	}
	return err
}

func isTrusted(uid uint32) bool { return uid == 0 || int(uid) == os.Geteuid() }

// mayBeHardPlanted reports whether somebody who cannot read the file could have linked it here.
func (t *tracer) mayBeHardPlanted() bool {
	private := t.file.Mode&unix.S_IFMT == unix.S_IFREG && t.file.Mode&0o004 == 0
	return private && t.file.Nlink > 1 && (t.dir.Mode&0o022 != 0 || !isTrusted(t.dir.Uid)) && !hardLinksAreProtected()
}

var hardLinksAreProtected = sync.OnceValue(func() bool {
	setting, _ := os.ReadFile("/proc/sys/fs/protected_hardlinks") // if unknown, they are not
	return strings.TrimSpace(string(setting)) == "1"
})
