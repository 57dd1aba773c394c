"""SAM, aligned with rock masks by active preference (APAS)."""
