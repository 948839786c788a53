//! Keeps verified headers in the user's cache, in a folder named after their hashes.

use crate::pin::sha256;
use crate::{HeaderSet, Pin, sources};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::{env, fs};

impl Pin {
    /// Returns a folder whose `CL/` holds the pinned headers, obtaining them first if the cache lacks them.
    ///
    /// They come from the folder in `CLFORGE_HEADERS` if that is set, else through a conda client, else from Khronos'
    /// tags on GitHub. Each attempt is announced on standard error. `CLFORGE_HEADER_CACHE` moves the cache.
    pub fn obtain(&self) -> Result<PathBuf> {
        let dir = self.cache_dir()?;
        if self.is_in(&dir) { Ok(dir) } else { self.store(sources::fetch(self)?) }
    }

    /// Verifies `headers` and puts them in the cache, where [`Pin::obtain`] will find them.
    pub fn store(&self, headers: HeaderSet) -> Result<PathBuf> {
        let headers = self.verify(headers)?;
        let dir = self.cache_dir()?;
        let cannot_write = || format!("{}: cannot write to the header cache", dir.display());
        fs::create_dir_all(&dir).with_context(cannot_write)?;
        // Parallel tests all arrive here on a fresh machine.
        let lock = fs::File::create(dir.join("lock")).with_context(cannot_write)?;
        lock.lock().with_context(cannot_write)?;
        if !self.is_in(&dir) {
            if dir.join("CL").exists() {
                fs::remove_dir_all(dir.join("CL")).with_context(cannot_write)?;
            }
            headers.write(&dir)?;
        }
        Ok(dir)
    }

    fn is_in(&self, dir: &Path) -> bool {
        HeaderSet::read(dir).is_ok_and(|headers| Self::of(&headers).hashes == self.hashes)
    }

    fn cache_dir(&self) -> Result<PathBuf> {
        let root = env::var_os("CLFORGE_HEADER_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("clforge-headers")))
            .context("there is no cache folder for the headers: set CLFORGE_HEADER_CACHE")?;
        let contents: String = self.hashes.iter().map(|(name, hash)| format!("{name} {hash}\n")).collect();
        Ok(root.join(&sha256(&contents)[..16]))
    }
}
