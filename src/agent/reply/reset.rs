//! Reads the time at which capacity returns, for the CLIs that give it only in the text of an
//! error.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::{Failure, Reply, ReplyBody};

impl Reply {
    /// Fills in a reset time that the error gave as "in 2h" or "at 5:00 PM". Such a time depends on
    /// `now`, which this layer cannot read by itself.
    pub fn fill_in_reset_time(&mut self, now: &ZonedDateTime) {
        if let ReplyBody::Failed(Failure::NoCapacity {
            detail,
            resets_at: resets_at @ None,
        }) = &mut self.body
        {
            *resets_at = reset_time(detail, now);
        }
    }
}

fn reset_time(detail: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let detail = detail.to_ascii_lowercase();
    let after = |label: &str| {
        let (_, rest) = detail.split_once(label)?;
        Some(
            rest.split(['\n', ']', ')'])
                .next()?
                .split(". ")
                .next()?
                .trim_end_matches('.'),
        )
    };
    if let Some(wait) = ["reset after ", "retry in ", "try again in "]
        .into_iter()
        .find_map(after)
    {
        return now
            .timestamp()
            .checked_add(wait.parse::<SignedDuration>().ok()?)
            .ok();
    }
    let (time, zone) = if let Some(time) = after("regain access on ") {
        (
            DateTime::strptime("%Y-%m-%d at %H:%M utc", time).ok()?,
            TimeZone::UTC,
        )
    } else {
        let time = ["st,", "nd,", "rd,", "th,"]
            .iter()
            .fold(after("try again at ")?.to_owned(), |t, th| {
                t.replace(th, ",")
            });
        let today = || Time::strptime("%I:%M %p", &time).map(|time| now.date().to_datetime(time));
        // The message leaves out the seconds, so the end of that minute is the first safe moment.
        let time = DateTime::strptime("%b %d, %Y %I:%M %p", &time)
            .or_else(|_| today())
            .ok()?;
        (
            time.checked_add(SignedDuration::from_mins(1)).ok()?,
            now.time_zone().clone(),
        )
    };
    zone.to_timestamp(time).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_way_of_naming_the_time_is_read() {
        let now: ZonedDateTime = "2027-01-02T10:00:00+02:00[+02:00]".parse().unwrap();
        for (detail, expected) in [
            (
                "purchase more credits or try again at 12:52 PM.",
                Some("2027-01-02T10:53:00Z"),
            ),
            (
                "Try again at Jan 3rd, 2027 1:05 AM.",
                Some("2027-01-02T23:06:00Z"),
            ),
            (
                "[API Error: Your quota will reset after 2h3m4s.]\nPlease wait",
                Some("2027-01-02T10:03:04Z"),
            ),
            (
                "Please retry in 34.5s. Retrying",
                Some("2027-01-02T08:00:34.5Z"),
            ),
            (
                "You will regain access on 2027-02-01 at 00:00 UTC.",
                Some("2027-02-01T00:00:00Z"),
            ),
            ("Overloaded: try again in a moment.", None),
            ("Quota exceeded.", None),
        ] {
            assert_eq!(
                reset_time(detail, &now).map(|at| at.to_string()).as_deref(),
                expected,
                "{detail}"
            );
        }
    }
}
