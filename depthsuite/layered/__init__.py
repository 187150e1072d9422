"""SeeGroup: several depth layers for each pixel, through glass."""
