//! Dates and times of day.

use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Local,
    Universal,
}

/// As `strftime` does it. `%f` stands for the milliseconds.
pub fn format(time: SystemTime, zone: Zone, pattern: &str) -> String {
    let time = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let pattern = pattern.replace("%f", &format!("{:03}", time.subsec_millis())) + "\0";
    let (seconds, mut text) = (time.as_secs() as libc::time_t, [0u8; 96]);
    let split = if zone == Zone::Local { libc::localtime_r } else { libc::gmtime_r };
    // SAFETY: zeros are a valid date, the pattern is a C string, and the buffer's true size is passed.
    let length = unsafe {
        let mut date = std::mem::zeroed();
        split(&seconds, &mut date);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), pattern.as_ptr().cast(), &date)
    };
    String::from_utf8_lossy(&text[..length]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn milliseconds_are_padded() {
        let time = UNIX_EPOCH + std::time::Duration::from_millis(86_400_007);
        assert_eq!(format(time, Zone::Universal, "%FT%T.%f%z"), "1970-01-02T00:00:00.007+0000");
    }
}
